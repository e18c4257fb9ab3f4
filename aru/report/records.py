"""What the report knows of an output folder."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class Station(NamedTuple):
    site: str
    recorder: str


@dataclass(frozen=True, slots=True)
class Clip:
    # From the output folder.
    name: str
    size_bytes: int
    # The one that was scored, from 1.
    channel: int


@dataclass(frozen=True, slots=True)
class Finding:
    """A row of the detections table."""

    # The same wherever the folder is and however it grows, so that marks and previews outlast both.
    id: str
    folder: Path
    station: Station
    file: str
    start_s: float
    length_s: float
    time: datetime | None
    is_unverified: bool
    label: str
    score: float
    clip: Clip | None
    muted_s: float
    # Latitude and longitude, or nothing.
    position: str


@dataclass(frozen=True, slots=True)
class Stretch:
    """A minute of a microphone's log, or a whole input file."""

    station: Station
    # None also where the clock was unverified.
    start: datetime | None
    heard_s: float
    # What keeping all of it would take, if that is known.
    size_bytes: float | None
    is_live: bool = False
    lost_s: float = 0
    off_s: float = 0
    fault: str = ""
    # The part of what was heard that held speech.
    muted_s: float = 0


@dataclass
class Notes:
    """What could not be used, counted by kind, with the first case of each."""

    cases: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, kind: str, case: object) -> None:
        count, first = self.cases.get(kind) or (0, str(case))
        self.cases[kind] = count + 1, first

    def lines(self) -> list[str]:
        return [f"{kind}: {count:,}. The first: {first}" for kind, (count, first) in self.cases.items()]
