"""A table of clips, each with a bird or without."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from aru.errors import AruError
from aru.labels.folder import Folder, find_clip
from aru.labels.marks import as_clip_row, mark_in
from aru.labels.recording import UNASSIGNED, LabelledRecording
from aru.labels.table import Row, read_table

_PATH = ("path", "file", "filename", "itemid")
# Only the marks that a report saves have this column.
_CLIP_BYTES = "clip_bytes"
# A whole number, to which a spreadsheet may have added thousands marks or a decimal zero.
_SIZE = re.compile(r"(\d{1,15}(?:[\s,.']\d{3}){0,4})(?:[.,]00?)?")

log = logging.getLogger(__name__)


class MarkedClip(NamedTuple):
    path: Path
    # As it was detected.
    label: str
    is_right: bool
    # The file that it was cut from, with its site and day, since a microphone has one name for all time.
    recording: str


def read_marked_clips(table: Path) -> list[MarkedClip]:
    """The detections that a report's marks call right or wrong."""
    clips, missing = [], []
    for row in read_table(table, ["id"], ["mark"], [_CLIP_BYTES]):
        if (mark := mark_in(row)) is None or mark.is_right is None:
            continue
        if path := row.text(_CLIP_BYTES) and _marked_clip(row):
            recording = f"{row.text('group')} {row.text('file')}"
            clips.append(MarkedClip(path, mark.detected, mark.is_right, recording))
        else:
            missing.append(row.text(*_PATH))
    _tell_of_missing(table, missing, are_all=not clips)
    return clips


def read_clips(table: Path, folder: Folder, for_targets: bool) -> list[LabelledRecording]:
    """A mark about a named target counts for what it says of birds, unless the labels are `for_targets`."""
    rows = list(
        map(as_clip_row, read_table(table, _PATH, ["hasbird", "mark"] if for_targets else ["hasbird"]))
    )
    has_splits = any(row.text("split") for row in rows)
    if blank := [row.line for row in rows if not row.text("hasbird", _CLIP_BYTES)]:
        log.warning(
            "Rows of %s left out for want of hasbird: %d, such as line %d.", table, len(blank), blank[0]
        )
    recordings, missing = [], []
    for row in rows:
        mark, label, absent = mark_in(row), row.text("label"), ""
        if not (mark and mark.target):
            has_bird = row.yes_or_no("hasbird") if row.text("hasbird") else None
        elif for_targets:
            has_bird = mark.is_right
            label, absent = (mark.target, "") if has_bird else ("", mark.target)
        else:
            has_bird = mark.has_bird
        if has_bird is None:
            continue
        if row.text("start_s", "end_s"):
            raise row.error("a clip table labels whole files. Give timed labels as a Raven table.")
        path = _marked_clip(row) if row.text(_CLIP_BYTES) else _recording(row, folder)
        if path is None:
            missing.append(row.text(*_PATH))
            continue
        split = row.text("split").lower() or (UNASSIGNED if has_splits else "")
        recordings.append(LabelledRecording(path, has_bird, None, label, row.text("group"), split, absent))
    _tell_of_missing(table, missing, are_all=not recordings)
    if not recordings and (target := next((m.target for m in map(mark_in, rows) if m and m.target), "")):
        raise AruError(
            f"The marks in {table} are about {target}, and not all birds. Train on them with --target."
        )
    return recordings


def _tell_of_missing(table: Path, missing: list[str], are_all: bool) -> None:
    if not missing:
        return
    remedy = (
        f"such as {missing[0]}. Mount the card, or move the table to the folder that holds them. "
        "If they were cut again at another threshold, load the table in a new report and save it again."
    )
    if are_all:
        raise AruError(f"{table} marks clips that are not there, {remedy}")
    log.warning("Marked clips left out because they are not there: %d, %s", len(missing), remedy)


def _recording(row: Row, folder: Folder) -> Path:
    path = folder.find(row.text(*_PATH), row.path)
    if path is None:
        raise row.error(f"there is no recording {row.text(*_PATH)!r}. Give its path from the table's folder.")
    return path


def _marked_clip(row: Row) -> Path | None:
    """A full card may since have deleted it, or be one of thirty that is not mounted."""
    if not (size := _SIZE.fullmatch(row.text(_CLIP_BYTES))):
        raise row.error(f"{_CLIP_BYTES} is {row.text(_CLIP_BYTES)!r}. Save the marks from the report again.")
    return find_clip(row.text("path"), row.text("clip"), int(re.sub(r"\D", "", size[1])), row.path)
