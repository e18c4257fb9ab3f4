"""The accounts of time, for one recording and for a whole run: every frame is heard, lost or skipped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from aru.audio.dead_air import Health
from aru.audio.samples import AudioFormat
from aru.audio.source import Portion
from aru.results.records import Detection, Interval, Recording, Time


class TimeAccounts:
    """Adds up the portions of one source."""

    def __init__(self, audio: AudioFormat) -> None:
        self.frames: Counter[str] = Counter()
        self.health = Health()
        # The stretches that hold no sound.
        self.intervals: list[Interval] = []
        self._audio = audio

    def add(self, portion: Portion) -> None:
        intervals = self.intervals
        self.frames[portion.kind] += portion.end_frame - portion.start_frame
        start_s, end_s = (frame / self._audio.rate_hz for frame in portion[:2])
        if portion.kind != "heard":
            if intervals and (intervals[-1].end_s, intervals[-1].kind) == (start_s, portion.kind):
                start_s = intervals.pop().start_s
            intervals.append(Interval(0, start_s, end_s, portion.kind))

    def time(self) -> Time:
        rate_hz = self._audio.rate_hz
        return Time(
            duration_s=round(self.frames.total() / rate_hz, 7),
            lost_s=round(self.frames["lost"] / rate_hz, 7),
            skipped_s=round(self.frames["skipped"] / rate_hz, 7),
            clipped_s=round(self.health.clipped_s, 7),
            dead_channels=" ".join(map(str, self.health.dead_channels)),
        )


@dataclass
class Totals:
    """The totals of a source or a run. Bytes are as on disk, and for live sound as in a WAV."""

    heard_s: float = 0
    # Dead air and damage, and what a recorder chose not to store. Neither is heard.
    lost_s: float = 0
    skipped_s: float = 0
    kept_s: float = 0
    heard_bytes: float = 0
    kept_bytes: float = 0
    segments: int = 0
    # Audio that would have been kept, had there been room.
    dropped_s: float = 0
    # All the speech that was heard, whether or not a clip would have held it.
    muted_s: float = 0

    @property
    def duration_s(self) -> float:
        return self.heard_s + self.lost_s + self.skipped_s

    @classmethod
    def of(cls, recording: Recording, detections: Sequence[Detection], wants_clips: bool) -> Self:
        """A file's totals, less what a better file holds. With no clips, the bytes are a share of it."""
        time = recording.time
        bytes_per_s, heard_s = recording.origin.size_bytes / time.duration_s, time.heard_s - time.repeated_s
        kept_s = sum(row.end_s - row.start_s for row in detections if row.clip or not wants_clips)
        kept_bytes = sum(row.size_bytes for row in detections) if wants_clips else kept_s * bytes_per_s
        return cls(
            *(heard_s, time.lost_s, time.skipped_s, kept_s, heard_s * bytes_per_s, kept_bytes),
            segments=len(detections),
            muted_s=time.muted_s,
        )

    def add(self, other: "Totals") -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(self, field.name) + getattr(other, field.name))
