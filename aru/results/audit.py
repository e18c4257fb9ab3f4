"""The audit's draws and marks in the ledger."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from aru.audio.windows import HOP_S
from aru.results.database import Database


class Coverage(NamedTuple):
    """What one draw could have taken from one recording."""

    draw: int
    recording_id: str
    # The positions of its windows. A file that was cut off can grow, and its new ones have had no chance.
    first: int
    until: int
    # The threshold that divides its strata into kept and dropped. It stays, even if the folder is given
    # another.
    threshold: float
    # How much of the dropped audio could still be heard: all of it, if the source was there.
    audit_share: float
    # A window's chance of being drawn, as a little-endian float32 for each stratum.
    chances: bytes


class DrawnWindow(NamedTuple):
    """A window that an audit drew, and its mark."""

    id: str
    draw: int
    recording_id: str
    # Its index among the recording's scores, from 0.
    position: int
    start_s: float
    step: int
    stratum: int
    # Shared by windows that a recorder's audit kept together, which are not independent.
    stretch: str
    clip: str
    hasbird: int | None = None
    # Numbers the table that its mark came from.
    marks_table: int = 0


class AuditRows:
    def __init__(self, database: Database) -> None:
        self._db = database

    def windows(self) -> list[DrawnWindow]:
        """All the drawn windows, draw after draw, each in its random order."""
        return list(self._db.select(DrawnWindow, "audit_windows", "1 ORDER BY rowid"))

    def coverage_by_recording(self, model_sha256: str) -> dict[str, list[Coverage]]:
        by_recording = defaultdict(list)
        where = "draw IN (SELECT draw FROM audit_draws WHERE model_sha256 = ?) ORDER BY draw"
        for coverage in self._db.select(Coverage, "audit_chances", where, model_sha256):
            by_recording[coverage.recording_id].append(coverage)
        return dict(by_recording)

    def begin_draw(self, model_sha256: str) -> int:
        return self._db.execute("INSERT INTO audit_draws VALUES (NULL, ?)", model_sha256).lastrowid or 0

    def add(self, coverage: Iterable[Coverage], windows: Iterable[DrawnWindow]) -> None:
        for table, rows in ("audit_chances", coverage), ("audit_windows", windows):
            for row in rows:
                self._db.add(table, row)

    def delete(self, window: DrawnWindow) -> None:
        self._db.execute("DELETE FROM audit_windows WHERE id = ?", window.id)

    def set_marks(self, marks: Mapping[str, bool | None]) -> None:
        """Store marks, with a new number for the table that they came from."""
        table = self._db.value("SELECT max(marks_table) + 1 FROM audit_windows")
        for key, has_bird in marks.items():
            sql = "UPDATE audit_windows SET hasbird = ?, marks_table = ? WHERE id = ?"
            self._db.execute(sql, has_bird, table, key)

    def move(self, old_id: str, new_id: str, shift_s: float) -> None:
        """To a recording in which the same sound lies that much later. Each goes to its nearest window."""
        cells = new_id, old_id, round(shift_s / HOP_S)
        sql = "UPDATE {} SET recording_id = ?1, {} WHERE recording_id = ?2"
        self._db.execute(sql.format("audit_chances", "first = first + ?3, until = until + ?3"), *cells)
        shifted = "position = position + ?3, start_s = start_s + ?4"
        self._db.execute(sql.format("audit_windows", shifted), *cells, shift_s)
