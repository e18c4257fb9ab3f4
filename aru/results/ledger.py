"""An output folder's results, and every question that can be asked of them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any

from aru.labels.cover import Cover
from aru.results.audit import AuditRows
from aru.results.database import Database
from aru.results.deployments import Deployment, Deployments
from aru.results.records import (
    Detection,
    Effort,
    FileRecord,
    FormerDetection,
    Headers,
    Interval,
    IntervalKind,
    Notice,
    Origin,
    Output,
    Place,
    Recording,
    RunRecord,
    Scores,
    Time,
    TimedCall,
)
from aru.results.species import SpeciesRows
from aru.results.views import TableRows

Row = Detection | TimedCall | Scores | Interval | Effort | Notice | FileRecord

_TABLE_OF: dict[type, str] = {
    Detection: "detections",
    TimedCall: "calls",
    Scores: "scores",
    Interval: "intervals",
    Effort: "effort",
    Notice: "events",
    FileRecord: "files",
}
_PARTS: tuple[Any, ...] = (Origin, Headers, Place, Time, Output)
_OWN_FIELDS = Recording._fields[: -len(_PARTS)]
_RECORDING_COLUMNS = (*_OWN_FIELDS, *(name for part in _PARTS for name in part._fields))
_PART_EDGES = list(pairwise(accumulate((len(part._fields) for part in _PARTS), initial=len(_OWN_FIELDS))))
_SELECT_RECORDINGS = f"SELECT {', '.join(_RECORDING_COLUMNS)} FROM recordings"
_PUT_RECORDING = (
    f"INSERT INTO recordings ({', '.join(_RECORDING_COLUMNS)}) "
    f"VALUES (nullif(?, 0){', ?' * (len(_RECORDING_COLUMNS) - 1)}) ON CONFLICT (recording) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _RECORDING_COLUMNS[1:])
)


class Ledger:
    """Changes gather in one transaction until `commit`. Raises sqlite3.Error.

    An unattended run gives `on_busy`, which is called now and then during long work.
    """

    def __init__(self, path: Path, on_busy: Callable[[], None] | None = None) -> None:
        self._db = db = Database(path, on_busy)
        self.species, self.audit, self.tables = SpeciesRows(db), AuditRows(db), TableRows(db)
        self.commit, self.rollback, self.finish, self.close = db.commit, db.rollback, db.finish, db.close
        self.check_present = db.check_present
        self.is_new, self.is_upgraded = db.is_new, db.is_upgraded
        self.is_unattended = bool(on_busy)
        self.show_life = on_busy or (lambda: None)
        self.run = cache(self._read_run)

    def add(self, row: Row) -> None:
        """It takes the place of its table's open row, if there is one."""
        self._db.add(_TABLE_OF[type(row)], row)

    def close_open_rows(self) -> None:
        for table in "recordings", "detections", "effort":
            last = f"SELECT max(rowid) FROM {table}"
            self._db.execute(f"UPDATE {table} SET is_open = 0 WHERE rowid = ({last}) AND is_open")

    def sizes(self) -> tuple[int, int, int]:
        """The number of runs, detections and minutes. In this order, they tell the later of two copies."""
        runs, detections, minutes = (self._count(table) for table in ("runs", "detections", "effort"))
        return runs, detections, minutes

    def _count(self, table: str) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {table}"))

    # Runs and deployments

    def add_run(self, record: RunRecord) -> None:
        cells = (record.get(key) for key in ("run", "model", "model_sha256", "threshold", "channel"))
        self._db.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)", *cells, json.dumps(record))
        self.run.cache_clear()

    def name_model_of_run(self, number: int, model: str | None, threshold: str | None) -> None:
        self._db.execute("UPDATE runs SET model = ?, threshold = ? WHERE run = ?", model, threshold, number)

    def runs(self) -> list[RunRecord]:
        return [self.run(number) for (number,) in self._db.execute("SELECT run FROM runs ORDER BY run")]

    def runs_with_recordings(self, only_files: bool = False) -> dict[int, RunRecord]:
        where = "NOT is_hidden" + " AND stamp != ''" * only_files
        numbers = self._db.execute(f"SELECT DISTINCT run FROM recordings WHERE {where} ORDER BY run")
        return {number: self.run(number) for (number,) in numbers.fetchall()}

    def _read_run(self, number: int) -> RunRecord:
        record = self._db.value("SELECT CAST(record AS BLOB) FROM runs WHERE run = ?", number)
        with suppress(ValueError):
            return dict(json.loads(record or b"{}"))
        return {"run": number}

    @property
    def identity(self) -> str:
        """What every copy of a folder shares, however it has grown. Nothing if its runs are lost."""
        first = self.run(self._db.value("SELECT min(run) FROM runs"))
        # Boards with no clock can share a start, since they all wake at the time of their image.
        return f"{first['started']} {first.get('recorder')}" if "started" in first else ""

    def deployments(self) -> Deployments:
        return Deployments(self._db.select(Deployment, "deployments"))

    def set_deployments(self, rows: Sequence[Deployment]) -> None:
        self._db.execute("DELETE FROM deployments")
        for row in rows:
            self._db.execute(f"INSERT INTO deployments VALUES (?{', ?' * (len(row) - 1)})", *row)

    # Recordings

    def recordings(self, with_hidden: bool = False) -> Iterator[Recording]:
        return self._recordings("? OR NOT is_hidden", with_hidden)

    def hidden_recordings(self) -> Iterator[Recording]:
        return self._recordings("is_hidden")

    def recordings_of_run(self, run: int) -> Iterator[Recording]:
        """Recorder by recorder, in order of time."""
        return self._recordings("run = ? AND NOT is_hidden ORDER BY recorder, timestamp, file", run)

    def recordings_with_old_guano(self) -> Iterator[Recording]:
        return self._recordings("has_old_guano")

    def recording_numbers(self) -> list[int]:
        return [number for (number,) in self._db.execute("SELECT recording FROM recordings")]

    def recording(self, number: int) -> Recording:
        [recording] = self._recordings("recording = ?", number)
        return recording

    def recording_if_any(self, number: int) -> Recording | None:
        return next(self._recordings("recording = ?", number), None)

    def recording_by_id(self, recording_id: str) -> Recording | None:
        return next(self._recordings("id = ?", recording_id), None)

    def unplaced(self, number: int | None = None) -> list[tuple[str, str, int, str]]:
        """The recordings that match no deployment or several: their recorder, lines, count and first file."""
        return self._db.execute(
            "SELECT recorder, deployment_lines, count(*), min(file) FROM recordings WHERE NOT is_hidden AND "
            "recording = coalesce(?, recording) AND (deployment_lines = '' OR deployment_lines LIKE '% %') "
            "GROUP BY 1, 2",
            number,
        ).fetchall()

    def put(self, recording: Recording) -> Recording:
        """Adds it and gives it a number, or updates it if it has one."""
        own, parts = recording[: len(_OWN_FIELDS)], recording[len(_OWN_FIELDS) :]
        added = self._db.execute(_PUT_RECORDING, *own, *chain.from_iterable(parts))  # type: ignore[arg-type]
        return recording._replace(recording=recording.recording or added.lastrowid or 0)

    def delete(self, recording: Recording) -> None:
        """With all its rows."""
        self._db.execute("DELETE FROM recordings WHERE recording = ?", recording.recording)

    def note_guano_refreshed(self) -> bool:
        """Says whether any was due."""
        return bool(self._db.execute("UPDATE recordings SET has_old_guano = 0 WHERE has_old_guano").rowcount)

    def _recordings(self, where: str, *values: object) -> Iterator[Recording]:
        for cells in self._db.execute(f"{_SELECT_RECORDINGS} WHERE {where}", *values):
            parts = (part._make(cells[a:b]) for part, (a, b) in zip(_PARTS, _PART_EDGES, strict=True))
            yield Recording._make((*cells[: len(_OWN_FIELDS)], *parts))

    # A recording's rows

    def detections(self, recording: Recording) -> list[Detection]:
        where = "recording = ? ORDER BY rowid"
        return list(self._db.select(Detection, "detections", where, recording.recording))

    def former_detections(self) -> Iterator[FormerDetection]:
        return self._db.select(FormerDetection, "former_detections")

    def calls(self, recording: Recording) -> list[TimedCall]:
        return list(
            self._db.select(TimedCall, "calls", "recording = ? ORDER BY start_s", recording.recording)
        )

    def scores(self, recording: Recording) -> list[Scores]:
        return list(self._db.select(Scores, "scores", "recording = ? ORDER BY start_s", recording.recording))

    def has_scores(self, recording: Recording) -> bool:
        return self._has("scores", recording)

    def has_verdicts(self, recording: Recording) -> bool:
        return self._has("verdicts", recording)

    def verdicts(self, recording: Recording) -> bytes:
        return self._packed("verdicts", recording)

    def signature(self, recording: Recording) -> bytes:
        return self._packed("signatures", recording)

    def add_packed(self, recording: Recording, verdicts: bytes | None, signature: bytes) -> None:
        for table, packed in ("verdicts", verdicts), ("signatures", signature):
            if packed:
                self._db.execute(f"INSERT INTO {table} VALUES (?, ?)", recording.recording, packed)

    def cover(self, recording: Recording, *kinds: IntervalKind) -> Cover:
        """The time in a recording's intervals of these kinds, or of any."""
        rows = self._db.select(Interval, "intervals", "recording = ?", recording.recording)
        return Cover((row.start_s, row.end_s) for row in rows if row.kind in kinds or not kinds)

    def covers(self, recording: Recording) -> defaultdict[IntervalKind, Cover]:
        spans = defaultdict(list)
        for row in self._db.select(Interval, "intervals", "recording = ?", recording.recording):
            spans[row.kind].append((row.start_s, row.end_s))
        return defaultdict(lambda: Cover(()), {kind: Cover(own) for kind, own in spans.items()})

    def set_cover(self, recording: Recording, kind: IntervalKind, cover: Cover) -> None:
        self._db.execute("DELETE FROM intervals WHERE recording = ? AND kind = ?", recording.recording, kind)
        for start_s, end_s in cover.spans:
            self.add(Interval(recording.recording, start_s, end_s, kind))

    def minutes(self) -> Iterator[Effort]:
        return self._db.select(Effort, "effort")

    def delete_detection(self, row: Detection) -> None:
        sql = "DELETE FROM detections WHERE recording = ? AND id = ? AND start_s = ?"
        self._db.execute(sql, row.recording, row.id, row.start_s)

    def delete_scores(self, recording: Recording) -> None:
        for table in "scores", "verdicts":
            self._db.execute(f"DELETE FROM {table} WHERE recording = ?", recording.recording)

    def add_former(self, row: FormerDetection) -> None:
        self._db.execute("REPLACE INTO former_detections VALUES (?, ?, ?, ?, ?, ?)", *row)

    def delete_calls(self, recording: Recording, spans_s: Iterable[tuple[float, float]]) -> None:
        for span_s in spans_s:
            sql = "DELETE FROM calls WHERE recording = ? AND (start_s + end_s) / 2 BETWEEN ? AND ?"
            self._db.execute(sql, recording.recording, *span_s)

    def time_from_start(self, recording: Recording) -> None:
        """Give a file's rows the times that follow from its start."""
        for table in "detections", "calls", "scores":
            sql = f"UPDATE {table} SET timestamp = timestamp_after(?, start_s) WHERE recording = ?"
            self._db.execute(sql, recording.place.timestamp, recording.recording)

    def move_times(self, recording: Recording, moved: Callable[[str], str]) -> None:
        self._db.define("moved", moved)
        for table in "detections", "calls", "scores", "effort", "events":
            sql = f"UPDATE {table} SET timestamp = moved(timestamp) WHERE recording = ? AND timestamp != ''"
            self._db.execute(sql, recording.recording)

    def set_clock(self, recording: Recording, clock: str) -> None:
        for table in "detections", "effort", "events":
            self._db.execute(f"UPDATE {table} SET clock = ? WHERE recording = ?", clock, recording.recording)

    def _has(self, table: str, recording: Recording) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM {table} WHERE recording = ? LIMIT 1", recording.recording))

    def _packed(self, table: str, recording: Recording) -> bytes:
        return self._db.value(f"SELECT packed FROM {table} WHERE recording = ?", recording.recording) or b""

    # Clips

    def detections_with_clips(self) -> Iterator[Detection]:
        """From the oldest, by the order of the rows, which no step of the clock can change."""
        return self._db.select(Detection, "detections", "clip != '' ORDER BY rowid")

    def forget_clip(self, row: Detection) -> None:
        sql = "UPDATE detections SET clip = '' WHERE recording = ? AND clip = ?"
        self._db.execute(sql, row.recording, row.clip)

    def pending_clips(self) -> list[tuple[str, str | None]]:
        """Each clip that is still to be moved into place, with where it is staged, after those to delete."""
        return self._db.execute("SELECT clip, staged FROM pending_clips ORDER BY staged").fetchall()

    def set_pending(self, clip: str, staged: str | None) -> None:
        self._db.execute("REPLACE INTO pending_clips VALUES (?, ?)", clip, staged)

    def is_pending(self, clip: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM pending_clips WHERE clip = ?", clip))

    def clear_pending(self) -> None:
        self._db.execute("DELETE FROM pending_clips")

    # Files

    def has_file(self, name: str, path: str, modified_ns: int) -> bool:
        sql = "SELECT 1 FROM files WHERE name = ? OR path = ? OR modified_ns = ? LIMIT 1"
        return bool(self._db.value(sql, name, path, modified_ns))

    def files_like(self, file: FileRecord) -> list[FileRecord]:
        """The files that were scored at its path, or that have its name and begin as it does."""
        where = "recording IS NOT NULL AND (path = ? OR (name = ? AND fingerprint IN (?, '')))"
        return list(self._db.select(FileRecord, "files", where, file.path, file.name, file.fingerprint))

    def files_of(self, recording: Recording) -> list[FileRecord]:
        """Everywhere that a recording has been seen, from the latest."""
        return list(
            self._db.select(FileRecord, "files", "recording = ? ORDER BY rowid DESC", recording.recording)
        )

    def is_path_shared(self, path: str) -> bool:
        return bool(self._db.value("SELECT count(*) > 1 FROM files WHERE path = ?", path))

    def latest_at(self, path: str) -> Recording | None:
        sql = "SELECT recording FROM files WHERE path = ? AND recording NOTNULL ORDER BY rowid DESC LIMIT 1"
        return self.recording_if_any(self._db.value(sql, path) or 0)

    def latest_twin(self, file: FileRecord) -> FileRecord | None:
        """The file last seen that begins as this one does, and was modified in the same instant."""
        where = "modified_ns = ? AND fingerprint = ? AND recording NOTNULL ORDER BY rowid DESC LIMIT 1"
        return next(self._db.select(FileRecord, "files", where, file.modified_ns, file.fingerprint), None)

    def note_file(self, file: FileRecord, recording: Recording) -> None:
        sql = "DELETE FROM files WHERE recording = ? AND (path = ? OR fingerprint = '')"
        self._db.execute(sql, recording.recording, file.path)
        self.add(file._replace(recording=recording.recording))

    def move_files(self, old: Recording, new: Recording) -> None:
        self._db.execute("UPDATE files SET recording = ? WHERE recording = ?", new.recording, old.recording)

    def note_unread(self, file: FileRecord) -> None:
        """A file that could not be read is listed with no recording, so that the report can name it."""
        sql = "DELETE FROM files WHERE recording IS NULL AND path = ? AND stamp = ?"
        self._db.execute(sql, file.path, file.stamp)
        self._db.execute("INSERT INTO files VALUES (?, ?, ?, ?, NULL, 0)", *file[:4])

    def unread_paths(self) -> list[str]:
        """Without those that have been mended or unlocked since."""
        rows = self._db.execute(
            "SELECT DISTINCT path FROM files unread WHERE recording IS NULL AND NOT EXISTS ("
            "SELECT 1 FROM files WHERE recording IS NOT NULL AND ("
            "(name = unread.name AND fingerprint = unread.fingerprint) OR "
            "(path = unread.path AND rowid > unread.rowid)))"
            "AND NOT (fingerprint = 'unknown' AND path IN (SELECT path FROM files WHERE recording NOTNULL))"
        )
        return [path for (path,) in rows]
