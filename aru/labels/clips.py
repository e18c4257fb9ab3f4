"""A table of clips, each with a bird or without."""

import logging
from pathlib import Path

from aru.errors import AruError
from aru.labels.folder import Folder
from aru.labels.marks import CLIP_BYTES, as_clip_row, mark_in, marked_channel, saved_clip, tell_of_missing
from aru.labels.recording import UNASSIGNED, LabelledRecording
from aru.labels.table import Row, read_table

_PATH = ("path", "file", "filename", "itemid")

log = logging.getLogger(__name__)


def read_clips(table: Path, folder: Folder, for_targets: bool) -> list[LabelledRecording]:
    """A mark about a named target counts for what it says of birds, unless the labels are `for_targets`."""
    rows = list(
        map(as_clip_row, read_table(table, _PATH, ["hasbird", "mark"] if for_targets else ["hasbird"]))
    )
    has_splits = any(row.text("split") for row in rows)
    if blank := [row.line for row in rows if not row.text("hasbird", CLIP_BYTES)]:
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
        path = saved_clip(row) if row.text(CLIP_BYTES) else _recording(row, folder)
        if path is None:
            missing.append(row.text(*_PATH))
            continue
        split = row.text("split").lower() or (UNASSIGNED if has_splits else "")
        recordings.append(
            LabelledRecording(
                path, has_bird, None, label, row.text("group"), split, absent, marked_channel(row)
            )
        )
    tell_of_missing(table, missing, are_all=not recordings)
    if not recordings and (target := next((m.target for m in map(mark_in, rows) if m and m.target), "")):
        raise AruError(
            f"The marks in {table} are about {target}, and not all birds. Train on them with --target."
        )
    return recordings


def _recording(row: Row, folder: Folder) -> Path:
    path = folder.find(row.text(*_PATH), row.path)
    if path is None:
        raise row.error(f"there is no recording {row.text(*_PATH)!r}. Give its path from the table's folder.")
    return path
