"""The table of what was listened to, which is also what lets a run resume."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

import msgspec

from aru.errors import AruError
from aru.output.tables import Row, read_rows

Clips = Literal["all", "some", "none"]


@dataclass(frozen=True, slots=True)
class Recording:
    """A row, with its text as the table has it."""

    file: str
    timestamp: str
    duration_s: float
    kept_s: float
    size_bytes: int
    kept_bytes: int
    rate_hz: int
    run: int
    # 1 if it was scored to its end, and its results are not in doubt.
    complete: int
    # How many of its segments have their audio.
    clips: Clips
    # These four are empty unless it is a file, which a later run may meet again.
    path: str = ""
    stamp: str = ""
    audio_crc: str = ""
    # The `key` of the row for an earlier try at the same audio.
    replaces: str = ""
    # All the speech that was heard, in a segment or not.
    muted_s: float = 0

    @property
    def key(self) -> str:
        return key_of(self.run, self.file)

    @property
    def frames(self) -> int:
        return round(self.duration_s * self.rate_hz)

    def cells(self) -> tuple[object, ...]:
        return astuple(self)


RECORDING_COLUMNS = tuple(field.name for field in fields(Recording))


def key_of(run: int | str, file: str) -> str:
    """Ties rows to their recording. A path alone would not, since the next card may be mounted there."""
    return f"{run}:{file}"


def key_of_row(row: Row) -> str:
    return key_of(row["run"], row["file"])


def read_recordings(path: Path) -> Iterator[Recording]:
    try:
        for row in read_rows(path):
            yield msgspec.convert(row, Recording, strict=False)
    except msgspec.ValidationError as error:
        raise AruError(f"{path} has been changed ({error}). Restore it, or choose another --out.") from error
