"""The ledger's rows. Fields are named as its columns, and times are ISO 8601 text, or empty if unknown."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from aru import text

AUDIT_LABEL = "audit"
MICROPHONE = "mic"
# A clock that was never set, or lost its power, starts at 1970, 1980 or 2000.
FIRST_LIKELY_YEAR = 2001
# A score is stored as the number of these steps that it reaches, so any threshold of two decimals is exact.
SCORE_STEPS = [step / 200 for step in range(1, 201)]

IntervalKind = Literal["muted", "lost", "skipped", "gated", "repeated", "excluded"]
ClipCoverage = Literal["all", "some", "none"]
# A run's settings, as in runs/.
RunRecord = Mapping[str, Any]


class Origin(NamedTuple):
    """The file or stream that was scored, and what it is known by."""

    path: str = ""
    stamp: str = ""
    audio_crc: str = ""
    # The hash of its first sound, or 0 if it has none or no signature.
    opening: int = 0
    size_bytes: int = 0
    rate_hz: int = 0
    # 0 if aru 0.1.0 scored it.
    channels: int = 0


class Headers(NamedTuple):
    """What the recorder wrote about a recording."""

    serial: str = ""
    battery_v: float | None = None
    temperature_c: float | None = None
    recorded_timestamp: str = ""
    recorded_latitude: float | None = None
    recorded_longitude: float | None = None


class Place(NamedTuple):
    """When and where a recording truly began. It is worked out again whenever the deployments change."""

    timestamp: str = ""
    recorder: str = ""
    site: str = ""
    latitude: float | None = None
    longitude: float | None = None
    deployment_lines: str = ""


class Time(NamedTuple):
    """What became of a recording's seconds."""

    # It is 0 for a microphone, and where nothing is left of a recording but some of its detections.
    duration_s: float = 0
    lost_s: float = 0
    skipped_s: float = 0
    # All the speech that was heard, in a segment or not.
    muted_s: float = 0
    clipped_s: float = 0
    # Their numbers, with spaces between them.
    dead_channels: str = ""
    complete: int = 0
    # The heard time that counts in a better recording instead, and that one's id.
    repeated_s: float = 0
    repeats: str = ""

    @property
    def heard_s(self) -> float:
        return max(0, round(self.duration_s - self.lost_s - self.skipped_s, 6))


class Output(NamedTuple):
    """What was kept of a recording."""

    kept_s: float = 0
    kept_bytes: int = 0
    # How many of its segments were given their audio.
    clips: ClipCoverage = "none"
    audit_share: float = 0


class Recording(NamedTuple):
    """A stretch of one recorder's time: a file, a stream, or all that a microphone heard in one run."""

    recording: int = 0
    id: str = ""
    run: int = 0
    source: Literal["file", "stream", "microphone"] = "file"
    file: str = ""
    # For a start that names no zone: the one that the user gave, and the one that its recorder is known by.
    assumed_zone: str = ""
    recorder_zone: str = ""
    # For a file that has lost its headers: the serial number in its recorder's others.
    recorder_serial: str = ""
    # Whether its clips' GUANO is still to be given a corrected time or site.
    has_old_guano: int = 0
    # An open row is still growing. It is in the ledger, and not yet in its CSV table.
    is_open: int = 0
    # A better recording holds all of it, and it has no rows left. It is kept so that its file is known.
    is_hidden: int = 0
    # The ledger has a column for each field of these.
    origin: Origin = Origin()
    headers: Headers = Headers()
    place: Place = Place()
    time: Time = Time()
    output: Output = Output()

    @property
    def frames(self) -> int:
        return round(self.time.duration_s * self.origin.rate_hz)

    @property
    def name(self) -> str:
        return self.slashed(self.file).rpartition("/")[2]

    @property
    def serial(self) -> str:
        return self.headers.serial or self.recorder_serial

    def has_audio_of(self, other: "Recording") -> bool:
        """Whether the two are the same, sample for sample."""
        crc = self.origin.audio_crc
        return bool(crc) and (crc, self.frames) == (other.origin.audio_crc, other.frames)

    def slashed(self, path: str) -> str:
        """One of its paths with / between the names, even if it was scored on Windows."""
        real = self.origin.path
        return path.replace("\\", "/") if real.startswith("\\") or real[1:2] == ":" else path

    def timestamp_at(self, offset_s: float) -> str:
        return timestamp_after(self.place.timestamp, offset_s)

    def true_timestamp(self, clock_time: datetime) -> str:
        """A time on a microphone's clock, less that clock's offset."""
        true, recorded = map(datetime.fromisoformat, (self.place.timestamp, self.headers.recorded_timestamp))
        # A sum in local time would lose which of the two hours it is when the clocks go back.
        return text.timestamp((clock_time.astimezone(UTC) + (true - recorded)).astimezone(clock_time.tzinfo))


class Detection(NamedTuple):
    """A kept segment."""

    recording: int = 0
    id: str = ""
    start_s: float = 0
    end_s: float = 0
    timestamp: str = ""
    label: str = ""
    score: float = 0
    # The clip's path from the output folder. Until the row is stored, this is where the clip is staged.
    clip: str = ""
    clock: str = ""
    muted_s: float = 0
    is_open: int = 0
    # The channel that scored highest, counted from 1.
    channel: int = 1
    # Of its clip, when it was written.
    size_bytes: int = 0


class FormerDetection(NamedTuple):
    """A detection that was replaced. It gives the span of a mark that has only its id."""

    recording_id: str
    id: str
    start_s: float
    end_s: float
    label: str
    score: float


class TimedCall(NamedTuple):
    """One call of a named target."""

    recording: int = 0
    start_s: float = 0
    end_s: float = 0
    timestamp: str = ""
    label: str = ""
    score: float = 0
    channel: int = 1


class Scores(NamedTuple):
    """The scores of consecutive windows, a byte each."""

    recording: int
    start_s: float
    timestamp: str
    steps: bytearray


class Interval(NamedTuple):
    """A stretch of a recording that was muted, was not heard, or is left out of the answers."""

    recording: int
    start_s: float
    end_s: float
    kind: IntervalKind


class Effort(NamedTuple):
    """A minute of a microphone."""

    recording: int = 0
    timestamp: str = ""
    heard_s: float = 0
    lost_s: float = 0
    off_s: float = 0
    kept_s: float = 0
    muted_s: float = 0
    level_dbfs: float | None = None
    peak_dbfs: float | None = None
    clipped_samples: int = 0
    overflows: int = 0
    free_mb: float = 0
    fault: str = ""
    clock: str = ""
    is_open: int = 0


class Notice(NamedTuple):
    """A message that a recorder logged."""

    recording: int = 0
    timestamp: str = ""
    level: str = ""
    message: str = ""
    clock: str = ""


class FileRecord(NamedTuple):
    """A file in which a recording was seen."""

    name: str
    # Empty until the file has been seen by this ledger, and not only by the tables that it was built from.
    fingerprint: str
    stamp: str
    path: str
    recording: int = 0
    # It outlasts a renaming.
    modified_ns: int = 0


class Bookmark(NamedTuple):
    """How a CSV table was left."""

    name: str
    last_row: int = 0
    size_bytes: int = 0
    crc: int = 0
    # Excel needs a byte order mark to show accents. It trips some programs, so plain ASCII goes without.
    has_bom: int = 0
    # Whether rows that were written have since changed.
    is_outdated: int = 0


@dataclass
class PendingRows:
    """A recording's rows that are not yet in the ledger."""

    detections: list[Detection] = field(default_factory=list)
    calls: list[TimedCall] = field(default_factory=list)
    scores: list[Scores] = field(default_factory=list)
    intervals: list[Interval] = field(default_factory=list)
    # Whether the model looked for calls, even if it found none.
    has_targets: bool = False
    # A file's verdicts, as `VerdictPacker` gives them.
    verdicts: bytes | None = None
    signature: bytes = b""


def make_id(letter: str, *parts: object) -> str:
    """An id that depends only on its parts.

    The letter says what it names, and keeps a spreadsheet from taking it for a number.
    """
    return letter + hashlib.blake2b(ascii(parts).encode(), digest_size=7).hexdigest()


def detection_id(recording: Recording, row: Detection) -> str:
    return make_id("d", recording.id, f"{row.start_s:.2f}", row.label)


def parse_time(timestamp: str) -> datetime | None:
    return datetime.fromisoformat(timestamp) if timestamp else None


def timestamp_after(timestamp: str, offset_s: float) -> str:
    return timestamp and text.timestamp(datetime.fromisoformat(timestamp) + timedelta(seconds=offset_s))
