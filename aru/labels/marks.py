"""Tables of marks: what a listener said of detections, and of the windows that an audit drew.

Audits, evaluation, training and enrolment all read them here.
"""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aru.errors import AruError
from aru.labels.folder import find_clip
from aru.labels.table import Row, read_table

# What a drawn window has in place of a detection's label.
DRAWN = "drawn"
WINDOW_ID = re.compile(r"w[0-9a-f]{14}")
# Only the marks that a report saves have this column.
CLIP_BYTES = "clip_bytes"

_DETECTION_ID = re.compile(r"d[0-9a-f]{14}")
_UNSURE = ("?", "unsure")
# As R and pandas write an empty cell.
_BLANK = ("", "na", "nan")
_IS_RIGHT = {"right": True, "wrong": False}
# A whole number, to which a spreadsheet may have added thousands marks or a decimal zero.
_SIZE = re.compile(r"(\d{1,15}(?:[\s,.']\d{3}){0,4})(?:[.,]00?)?")

log = logging.getLogger(__name__)


class Mark(NamedTuple):
    id: str
    # The detection's label, or `audit` or DRAWN where the model claimed nothing.
    detected: str
    has_bird: bool | None
    # For a named target this is not the same as having a bird.
    is_right: bool | None
    # The species or sound that `is_right` is about, if the model looked for one.
    target: str = ""
    row: Row = Row(Path(), 0, {})

    @property
    def answer(self) -> bool | None:
        """Whether the listener heard what was sought."""
        return self.is_right if self.target else self.has_bird

    @property
    def is_blank(self) -> bool:
        """Whether no answer was given at all. An answer of "unsure" is not blank."""
        return self.answer is None and self.row.text("hasbird", "mark").lower() not in _UNSURE


def read_marks(table: Path, only_ours: bool = False) -> list[Mark]:
    """The marks of the rows that have one of aru's ids. With `only_ours`, a mark with another is an error.

    Raises WrongTable if there are no such columns.
    """
    marks: dict[str, Mark] = {}
    for row in read_table(table, ["id"], ["hasbird", "mark"]):
        if not (mark := mark_in(row)):
            if only_ours and _has_bird(row) is not None:
                raise row.error(
                    f"the id is {row.text('id')!r}. Copy it from audit.csv: w and 14 letters or digits."
                )
        elif not mark.is_blank and (first := marks.setdefault(mark.id, mark)).answer != mark.answer:
            raise row.error(f"{mark.id} has another mark in line {first.row.line}. Keep one.")
    return list(marks.values())


def mark_in(row: Row) -> Mark | None:
    key = row.text("id").lower()
    if WINDOW_ID.fullmatch(key):
        # In the audit of a model with a target, hasbird says whether that was heard.
        if target := row.text("target"):
            return Mark(key, DRAWN, None, _has_bird(row), target, row)
        return Mark(key, DRAWN, _has_bird(row), None, "", row)
    if not _DETECTION_ID.fullmatch(key):
        return None
    detected, has_bird = row.text("detected", "label") or "bird", _has_bird(row)
    if detected == "bird":
        return Mark(key, detected, has_bird, has_bird, "", row)
    is_right = _IS_RIGHT.get(row.text("mark").lower(), has_bird)
    return Mark(key, detected, has_bird, is_right, "" if detected == "audit" else detected, row)


def saved_clip(row: Row) -> Path | None:
    """The clip of a report's mark. A full card may since have deleted it, or may not be mounted."""
    if not (size := _SIZE.fullmatch(row.text(CLIP_BYTES))):
        raise row.error(f"{CLIP_BYTES} is {row.text(CLIP_BYTES)!r}. Save the marks from the report again.")
    return find_clip(row.text("path"), row.text("clip"), int(re.sub(r"\D", "", size[1])), row.path)


def marked_channel(row: Row) -> int | None:
    channel = re.match(r"[1-9]\d{0,3}", row.text("channel")) if row.text(CLIP_BYTES) else None
    return int(channel[0]) if channel else None


def tell_of_missing(table: Path, missing: list[str], are_all: bool) -> None:
    if not missing:
        return
    remedy = (
        f"such as {missing[0]}. Mount the card, or move the table to the folder that holds them. "
        "If they were cut again at another threshold, load the table in a new report and save it again."
    )
    if are_all:
        raise AruError(f"{table} marks clips that are not there, {remedy}")
    log.warning("Marked clips left out because they are not there: %d, %s", len(missing), remedy)


def as_clip_row(row: Row) -> Row:
    """A row of audit.csv labels its clip, and not the file that it was cut from. Others stay as they are."""
    if not (WINDOW_ID.fullmatch(row.text("id").lower()) and row.text("start_s")):
        return row
    has_bird = "" if _has_bird(row) is None else row.text("hasbird")
    cells = {name: row.text(name) for name in ("id", "target")}
    return replace(
        row, cells=cells | {"path": row.text("clip"), "hasbird": has_bird, "group": row.text("file")}
    )


def _has_bird(row: Row) -> bool | None:
    return None if row.text("hasbird").lower() in (*_BLANK, *_UNSURE) else row.yes_or_no("hasbird")
