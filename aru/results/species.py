"""What a species classifier heard and named, in the ledger."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from aru.results.database import Database
from aru.results.records import AUDIT_LABEL, Detection, Recording


class SpeciesRow(NamedTuple):
    recording_id: str
    start_s: float
    end_s: float
    # Empty in a row which says only that the classifier heard this span.
    common_name: str
    scientific_name: str
    confidence: float
    # Empty while no clip holds its sound.
    clip: str
    is_audit: int
    # Of a microphone, whose clock can be set while it runs. A file's times follow from its start.
    live_timestamp: str
    clock: str
    # The classifier's table that it came from.
    source: str


class JoinCounts(NamedTuple):
    rows: int
    species: int
    clips: int


class SpeciesRows:
    def __init__(self, database: Database) -> None:
        self._db = database

    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM species LIMIT 1"))

    def of(self, recording: Recording) -> list[SpeciesRow]:
        return list(self._db.select(SpeciesRow, "species", "recording_id = ?", recording.id))

    def follow_clips(self, recording: Recording, detections: Sequence[Detection]) -> None:
        """After a recording's clips have changed, give each row the clip that now holds its middle."""
        sql = "SELECT rowid, (start_s + end_s) / 2 FROM species WHERE recording_id = ?"
        for number, middle_s in self._db.execute(sql, recording.id).fetchall():
            index = bisect_right(detections, middle_s, key=attrgetter("start_s")) - 1
            row = detections[index] if index >= 0 and middle_s < detections[index].end_s else Detection()
            cells = row.clip, row.label == AUDIT_LABEL, number
            self._db.execute("UPDATE species SET clip = ?, is_audit = ? WHERE rowid = ?", *cells)

    def move(self, row: Detection, old_id: str, new_id: str, shift_s: float) -> None:
        """Hand a clip's rows to another recording, in which the same sound lies that much later."""
        self._db.execute(
            "UPDATE species SET recording_id = ?1, start_s = start_s + ?2, end_s = end_s + ?2 "
            "WHERE recording_id = ?3 AND clip = ?4",
            *(new_id, shift_s, old_id, row.clip),
        )

    def begin_join(self) -> None:
        """New rows wait in a temporary table, which SQLite keeps on disk however many they are."""
        self._db.execute("CREATE TEMP TABLE joined AS SELECT * FROM species LIMIT 0")

    def offer(self, rows: Iterable[SpeciesRow]) -> None:
        self._db.execute_many(f"INSERT INTO joined VALUES (?{', ?' * (len(SpeciesRow._fields) - 1)})", rows)

    def finish_join(self) -> JoinCounts:
        """The offered rows take the place of any earlier ones of the same clips.

        A newer version of a table omits the clips in which it now finds nothing, so it replaces all of the
        older. A table that only has the same name, and is all of other clips, is no such version.
        """
        is_redone = "(recording_id, clip) IN (SELECT recording_id, clip FROM joined WHERE common_name = '')"
        older = f"SELECT source FROM species WHERE {is_redone} INTERSECT SELECT source FROM joined"
        sources = json.dumps([source for (source,) in self._db.execute(older)])
        self._db.execute(
            f"DELETE FROM species WHERE {is_redone} OR source IN (SELECT value FROM json_each(?))", sources
        )
        last = self._db.value("SELECT coalesce(max(rowid), 0) FROM species")
        # The same call may be in a Raven table, a CSV and a combined table. Only some name it in Latin.
        columns = ", ".join(SpeciesRow._fields).replace("scientific_name", "max(scientific_name)")
        self._db.execute(
            f"INSERT INTO species SELECT {columns} FROM joined GROUP BY clip, round(start_s, 2), common_name "
            "ORDER BY clip, start_s, confidence DESC"
        )
        counts = "count(*), count(DISTINCT common_name), count(DISTINCT clip)"
        sql = f"SELECT {counts} FROM species WHERE rowid > ? AND common_name != ''"
        return JoinCounts._make(self._db.execute(sql, last).fetchone())
