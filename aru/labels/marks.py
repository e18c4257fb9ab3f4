"""Tables of marks: what a listener said of detections, and of the windows that an audit drew."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aru.labels.table import Row, read_table

# What a drawn window has in place of a detection's label.
DRAWN = "drawn"

_WINDOW_ID = re.compile(r"w[0-9a-f]{14}")
_DETECTION_ID = re.compile(r"d[0-9a-f]{14}")
_UNSURE = ("?", "unsure")
# As R and pandas write an empty cell.
_BLANK = ("", "na", "nan")
_IS_RIGHT = {"right": True, "wrong": False}


class Mark(NamedTuple):
    id: str
    # The detection's label, or `audit` or DRAWN where the model claimed nothing.
    detected: str
    has_bird: bool | None
    # For a named target this is not the same as having a bird.
    is_right: bool | None
    # The species or sound that `is_right` is about, if the model looked for one.
    target: str = ""


def read_answers(table: Path) -> dict[str, bool | None]:
    """Whether each drawn window has a bird, or None if the listener says unsure. A blank row says nothing."""
    answers: dict[str, bool | None] = {}
    lines: dict[str, int] = {}
    for row in read_table(table, ["id"], ["hasbird"]):
        key, has_bird = row.text("id").lower(), _has_bird(row)
        if _DETECTION_ID.fullmatch(key) or (has_bird is None and not _is_unsure(row)):
            continue
        if not _WINDOW_ID.fullmatch(key):
            raise row.error(
                f"the id is {row.text('id')!r}. Copy it from audit.csv: w and 14 letters or digits."
            )
        if answers.setdefault(key, has_bird) != has_bird:
            raise row.error(f"{key} has another mark in line {lines[key]}. Keep one.")
        lines[key] = row.line
    return answers


def read_marks(table: Path) -> list[Mark]:
    """Of the rows that have one of aru's ids. Raises WrongTable if there is no such column."""
    return [mark for row in read_table(table, ["id"], ["hasbird"]) if (mark := mark_in(row))]


def mark_in(row: Row) -> Mark | None:
    key = row.text("id").lower()
    if _WINDOW_ID.fullmatch(key):
        # In the audit of a model with a target, hasbird says whether that was heard.
        target = row.text("target")
        return (
            Mark(key, DRAWN, None, _has_bird(row), target)
            if target
            else Mark(key, DRAWN, _has_bird(row), None)
        )
    if not _DETECTION_ID.fullmatch(key):
        return None
    detected, has_bird = row.text("detected", "label") or "bird", _has_bird(row)
    is_right = _IS_RIGHT.get(row.text("mark").lower(), has_bird)
    if detected == "bird":
        return Mark(key, detected, has_bird, has_bird)
    return Mark(key, detected, has_bird, is_right, "" if detected == "audit" else detected)


def as_clip_row(row: Row) -> Row:
    """A row of audit.csv labels its clip, and not the file that it was cut from. Others stay as they are."""
    if not (_WINDOW_ID.fullmatch(row.text("id").lower()) and row.text("start_s")):
        return row
    has_bird = "" if _has_bird(row) is None else row.text("hasbird")
    cells = {name: row.text(name) for name in ("id", "target")}
    return replace(
        row, cells=cells | {"path": row.text("clip"), "hasbird": has_bird, "group": row.text("file")}
    )


def _is_unsure(row: Row) -> bool:
    return row.text("hasbird", "mark").lower() in _UNSURE


def _has_bird(row: Row) -> bool | None:
    return None if row.text("hasbird").lower() in (*_BLANK, *_UNSURE) else row.yes_or_no("hasbird")
