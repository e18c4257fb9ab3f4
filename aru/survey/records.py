"""What is read from an output folder."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple

# Seconds, by the hour in which they fall. The hour is None where the time is unknown.
HourlySeconds = tuple[tuple[datetime | None, float], ...]
NameKind = Literal["species", "target"]


class Station(NamedTuple):
    """One recorder at one site."""

    site: str
    recorder: str


class Gate(NamedTuple):
    """What decided which sound was kept. Bird time can be compared only under the same one."""

    model: str
    threshold: float | None


class Provenance(NamedTuple):
    """Where one recording comes from."""

    station: Station
    file: str
    # Latitude and longitude.
    position: tuple[float, float] | None
    # The site's zone, where more is known of it than the offsets of the times.
    zone: tzinfo | None
    # The species or sounds that its model looked for. There are none for a model of all birds.
    targets: tuple[str, ...]
    gate: Gate
    recording_id: str
    # The recordings that hold the same sound, each with how far into this one it begins.
    same_sound: tuple[tuple[str, float], ...] = ()

    def __str__(self) -> str:
        return f"{self.file} of {self.station.recorder}"


@dataclass(frozen=True, slots=True)
class ClipFile:
    # Its path from the output folder.
    name: str
    size_bytes: int
    # The channel that was scored, from 1. None stands for all of them.
    channel: int | None


@dataclass(frozen=True, slots=True)
class NamedSound:
    """What a species classifier, or a model with named targets, heard in one detection."""

    kind: NameKind
    name: str
    best_score: float
    seconds: HourlySeconds


@dataclass(frozen=True, slots=True)
class PlacedDetection:
    """A row of the detections table."""

    # The same wherever the folder is and however it grows, so that marks and previews outlast both.
    id: str
    folder: Path
    provenance: Provenance
    start_s: float
    length_s: float
    time: datetime | None
    is_unverified: bool
    label: str
    score: float
    clip: ClipFile | None
    muted_s: float
    # The channel that scored highest, counted from 1.
    channel: int
    # The spans of its flagged windows, and their seconds that were heard. An audit clip has none.
    flagged_s: tuple[tuple[float, float], ...]
    bird_s: HourlySeconds
    # Whether that was worked out from the clip's length, for want of the windows' scores.
    is_estimate: bool
    named: tuple[NamedSound, ...]
    # Whether a species classifier is known to have heard all that was flagged in it.
    is_classified: bool


@dataclass(frozen=True, slots=True)
class Stretch:
    """A minute of a microphone's log, or as much of an input file as lies in one hour."""

    provenance: Provenance
    start: datetime | None
    heard_s: float
    lost_s: float
    # Left out on purpose, by a schedule, a trigger or the deployments.
    off_s: float
    # The part of what was heard that held speech.
    muted_s: float
    # What keeping all of it would take, if that is known.
    size_bytes: float | None
    is_live: bool = False
    is_unverified: bool = False
    fault: str = ""
