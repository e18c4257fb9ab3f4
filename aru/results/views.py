"""What the CSV tables hold: their columns, and the ledger's rows as their lines."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from aru import text
from aru.labels.cover import TOUCHING_S
from aru.results.database import Database
from aru.results.records import Bookmark

# Later versions may add columns only at the end.
COLUMNS = {
    "detections": "file start_s end_s timestamp label score clip model threshold run recorder site clock "
    "muted_s id latitude longitude recording_id channel left_out",
    "recordings": "file timestamp duration_s kept_s size_bytes kept_bytes rate_hz run complete clips path "
    "stamp audio_crc replaces muted_s id recorder site latitude longitude serial battery_v temperature_c "
    "audit_share deployment_lines recorded_timestamp recorded_latitude recorded_longitude assumed_zone "
    "lost_s skipped_s clipped_s channels dead_channels repeated_s repeats recorder_zone",
    "calls": "file start_s end_s timestamp label score run recorder site recording_id channel left_out",
    "effort": "timestamp heard_s lost_s off_s kept_s level_dbfs peak_dbfs clipped_samples overflows free_mb "
    "fault run recorder site clock muted_s",
    "events": "timestamp level message run recorder site clock",
    "species": "file start_s end_s timestamp common_name scientific_name confidence clip recorder site "
    "latitude longitude clock is_audit recording_id",
}
# Why a row counts in no answer, if its middle lies in time that does not.
_LEFT_OUT = (
    "(SELECT kind FROM intervals i WHERE i.recording = r.recording AND kind IN ('repeated', 'excluded') "
    "AND (t.start_s + t.end_s) / 2 BETWEEN i.start_s AND i.end_s)"
)
# A detection counts while any part of it is in no other recording, since that part may be the call.
_DETECTION_LEFT_OUT = (
    f"coalesce(nullif({_LEFT_OUT}, 'repeated'), (SELECT kind FROM intervals i "
    "WHERE i.recording = r.recording AND kind IN ('repeated', 'excluded') "
    f"AND t.start_s > i.start_s - {TOUCHING_S} AND t.end_s < i.end_s + {TOUCHING_S}))"
)
_SOURCES = {
    "detections.left_out": _DETECTION_LEFT_OUT,
    "left_out": _LEFT_OUT,
    "species.timestamp": "coalesce(nullif(live_timestamp, ''), timestamp_after(r.timestamp, t.start_s))",
    **{name: f"r.{name}" for name in ("file", "run", "recorder", "site", "latitude", "longitude")},
    **{"recording_id": "r.id", "model": "runs.model", "threshold": "runs.threshold", "replaces": "''"},
}
_LISTED = {
    "detections": "NOT t.is_open",
    "effort": "NOT t.is_open",
    "recordings": "NOT (t.is_open OR t.is_hidden) AND t.source != 'microphone' AND t.duration_s > 0",
    "species": f"common_name != '' AND clip != '' AND {_LEFT_OUT} IS NULL",
}
GUARDED = ("label", "model", "recorder", "site", "serial", "message", "assumed_zone")
_FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys((*GUARDED, "common_name", "scientific_name"), text.cell),
    **dict.fromkeys(("start_s", "end_s", "detections.muted_s"), text.seconds),
    **dict.fromkeys(
        ("heard_s", "effort.lost_s", "off_s", "effort.kept_s", "effort.muted_s"), "{:.2f}".format
    ),
    **dict.fromkeys(("level_dbfs", "peak_dbfs", "free_mb"), "{:.1f}".format),
    "score": "{:.6f}".format,
}


class TableRows:
    def __init__(self, database: Database) -> None:
        self._db = database

    def lines(self, name: str, after_row: int) -> Iterator[tuple[int, bytes]]:
        """With the number of each one's row in the ledger."""
        columns = COLUMNS[name].split()
        sources = (
            _SOURCES.get(f"{name}.{column}") or _SOURCES.get(column, f"t.{column}") for column in columns
        )
        rows = self._db.execute(
            f"SELECT t.rowid, {', '.join(sources)} FROM {name} t CROSS JOIN recordings r "
            f"ON {'r.id = t.recording_id' if name == 'species' else 'r.recording = t.recording'} "
            f"JOIN runs ON runs.run = r.run WHERE t.rowid > ? AND {_LISTED.get(name, 1)} ORDER BY t.rowid",
            after_row,
        )
        formats = [_FORMATS.get(f"{name}.{column}") or _FORMATS.get(column, str) for column in columns]
        for row, *cells in rows:
            pairs = zip(formats, cells, strict=True)
            yield row, line("" if cell is None else form(cell) for form, cell in pairs)

    def bookmark(self, name: str) -> Bookmark:
        return next(self._db.select(Bookmark, "bookmarks", "name = ?", name), Bookmark(name))

    def save_bookmark(self, bookmark: Bookmark) -> None:
        self._db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?)", *bookmark)

    def note_selection_table(self, digest: str, threshold: float | None) -> None:
        self._db.execute("REPLACE INTO selection_tables VALUES (?, ?)", digest, threshold)

    def was_written_at_another(self, digest: str, threshold: float | None) -> bool:
        sql = "SELECT 1 FROM selection_tables WHERE digest = ? AND threshold != ?"
        return bool(self._db.value(sql, digest, threshold))


def line(cells: Iterable[object]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue().encode()
