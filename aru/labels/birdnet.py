"""The rows of BirdNET-Analyzer's tables, and as labels its own CSV and its CSV for Kaleidoscope."""

import re
from collections import defaultdict
from pathlib import Path

from aru.labels.kinds import kinds_for
from aru.labels.recording import Event
from aru.labels.table import Row, table_rows

# The columns of times, as its CSV, its Raven table and its CSV for R name them.
START, END = ("Start (s)", "Begin Time (s)", "start"), ("End (s)", "End Time (s)", "end")
SCIENTIFIC, COMMON = "Scientific name", "Common name"
FILE_OFFSET = "File Offset (s)"


def read_birdnet(table: Path) -> dict[str, list[Event]]:
    """Events by the file that the table names for them, or under "" where it names none."""
    rows = table_rows(
        table, [START[0], "OFFSET"], [END[0], "DURATION"], [SCIENTIFIC], [COMMON], regroup=rejoined
    )
    kinds, events = kinds_for(table), defaultdict(list)
    for row in rows:
        names = row.text(COMMON, SCIENTIFIC), row.text(SCIENTIFIC)
        events[audio_of(row)].append(kinds.event(*span_in_audio_s(row), *names))
    return dict(events) or {"": []}


def rejoined(keys: list[str], cells: list[str]) -> list[str]:
    """BirdNET quotes nothing, so a comma in a name or a path divides its cell. Put those together again."""
    if keys[3:6] != ["commonname", "confidence", "file"]:
        return cells
    # The confidence is the one cell that is always a number, and it lies between the name and the path.
    at = next((at for at in range(4, len(cells)) if re.fullmatch(r"[01]\.\d+", cells[at])), 4)
    path_end = len(cells) - len(keys[6:])
    return [
        *cells[:3],
        ", ".join(cells[3:at]),
        cells[at],
        ", ".join(cells[at + 1 : path_end]),
        *cells[path_end:],
    ]


def audio_of(row: Row) -> str:
    """The recording's path as the table gives it, or nothing."""
    in_parts = "/".join(filter(None, map(row.text, ("INDIR", "FOLDER", "IN FILE"))))
    return row.text("Begin Path", "File", "filepath", "Begin File") or in_parts


def span_in_audio_s(row: Row) -> tuple[float, float]:
    if row.text("OFFSET", "DURATION"):
        start_s = row.seconds("OFFSET")
        return start_s, round(start_s + row.seconds("DURATION"), 9)
    start_s, end_s = (row.seconds(next(filter(row.text, names), names[0])) for names in (START, END))
    # BirdNET ends a last piece where the file does, which rounding can put before the piece's start.
    end_s = max(start_s, end_s)
    # A combined Raven table counts its begin and end through all the files.
    if row.text(FILE_OFFSET):
        return row.seconds(FILE_OFFSET), row.seconds(FILE_OFFSET) + end_s - start_s
    return start_s, end_s
