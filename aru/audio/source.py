"""What every source of sound offers. Each kind has an `open_...` context manager that gives one."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from aru.audio.metadata import Metadata
from aru.audio.samples import AudioFormat, Samples

# Asked often, and from any thread. Once it is true, a source gives what it already holds and ends.
Stopped = Callable[[], bool]
Compression = Literal["none", "lossless", "lossy"]


class Portion(NamedTuple):
    """A stretch of a source.

    Skipped time is what a recorder chose not to store. So is gated time, but our detector in the recorder
    heard that, and so it counts as heard.
    """

    start_frame: int
    end_frame: int
    kind: Literal["heard", "lost", "skipped", "gated"]


@dataclass(frozen=True)
class Take:
    """Where one unbroken stretch of a microphone's sound lies in its run."""

    # How far into the run the first sample is.
    start_s: float
    # The time of a position in the take. It follows the system's clock, so ask soon after the sound was
    # heard.
    time_at: Callable[[float], datetime]
    # Whether that clock is "verified" or "unverified".
    clock: str


@dataclass(frozen=True)
class Source:
    """An open file, stream or microphone: its format, its start, and its blocks of samples."""

    name: str
    format: AudioFormat
    # Consecutive blocks of any size. A source that fails part-way raises AruError from here.
    blocks: Iterator[Samples]
    # Naive where the zone is unknown, None where the time is.
    start: datetime | None = None
    # None where the end is not known in advance. For compressed audio it may be only a guess.
    frames: int | None = None
    # Set where the source is one unbroken stretch of a longer run.
    take: Take | None = None
    metadata: Metadata = field(default_factory=Metadata)
    # The stretches, in order, where silence stands in for sound that the file lacks. Each is listed before
    # its block comes.
    gaps: Sequence[Portion] = ()
    # How its header and its name disagree about the start, if they do.
    start_conflict: str = ""
    compression: Compression = "none"
    # What our detector in the recorder listened for, if one chose what to skip.
    gate_label: str = ""
    # The gaps in which it muted speech.
    muted: Sequence[Portion] = ()

    def searched_for(self, label: str) -> "Source":
        """Count the time that our firmware skipped as heard, but only if it listened for this same label."""
        if label != self.gate_label:
            return self
        return replace(
            self, gaps=[gap._replace(kind="gated") if gap.kind == "skipped" else gap for gap in self.gaps]
        )

    @property
    def base_s(self) -> float:
        """What tables add to a position in this source."""
        return self.take.start_s if self.take else 0

    def time_at(self, offset_s: float) -> datetime | None:
        if self.take:
            return self.take.time_at(offset_s)
        return self.start + timedelta(seconds=offset_s) if self.start else None


def never() -> bool:
    return False


def or_after(stopped: Stopped, duration_s: float) -> Stopped:
    """Also stop after some wall time, counted from the first asking, which is when capture begins."""
    began_s: float | None = None

    def stopped_or_late() -> bool:
        nonlocal began_s
        began_s = began_s or time.monotonic()
        return stopped() or time.monotonic() - began_s >= duration_s

    return stopped_or_late
