"""Raven's selection tables, for one recording or a sequence of them, and Audacity's exported labels."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from aru.labels.kinds import kinds_for
from aru.labels.recording import Event
from aru.labels.table import Row, read_headerless, read_table

_BEGIN, _END, _OFFSET = "Begin Time (s)", "End Time (s)", "File Offset (s)"
_FILE = ("Begin Path", "Begin File")
_LABEL = ("Annotation", "Species", "Common Name", "Label", "Class", "Species Code", "Tags")


def read_raven(table: Path, is_vouched_for: bool = False) -> dict[str, list[Event]]:
    """Events by the file that the table names for them, or under "" where it names none.

    A table is vouched for where the user has said which recording it belongs to.
    """
    rows, kinds = read_table(table, [_BEGIN], [_END]), kinds_for(table)
    is_sequence = len({row.text(*_FILE) for row in rows}) > 1
    if not (is_sequence or is_vouched_for):
        _check_is_from_start(rows, table)
    file_starts_s = {row.text(*_FILE): row.seconds(_BEGIN) - _offset_s(row, is_sequence) for row in rows}
    files = sorted(file_starts_s, key=file_starts_s.__getitem__)
    starts_s = sorted(file_starts_s.values())
    events = defaultdict(list)
    for row in rows:
        begin_s, end_s = row.span_s(_BEGIN, _END)
        file, names, offset_s = row.text(*_FILE), _names(row), _offset_s(row, is_sequence)
        events[file].append(kinds.event(offset_s, round(end_s - (begin_s - offset_s), 9), *names))
        # A selection may run on into the next files of the sequence.
        for later in files[bisect_right(starts_s, begin_s) : bisect_left(starts_s, end_s)]:
            if later != file:
                events[later].append(kinds.event(0.0, round(end_s - file_starts_s[later], 9), *names))
    return dict(events) or {"": []}


def is_named_after(table: Path, file: str) -> bool:
    return table.name.casefold().startswith(f"{PureWindowsPath(file).stem}.".casefold())


def _names(row: Row) -> list[str]:
    """A row's label, then its other names.

    BirdNET's common names are in the user's language, and its codes are not.
    """
    label = row.text(*_LABEL)
    is_species = label == row.text("Common Name", "Species Code")
    return [label, row.text("Species Code"), row.text("Scientific Name")] if is_species else [label]


def _check_is_from_start(rows: list[Row], table: Path) -> None:
    """Refuse times that may count from another file.

    Raven counts from the first file that is open, and names the table after that one.
    """
    for row in rows:
        if (file := row.text(*_FILE)) and not row.text(_OFFSET) and not is_named_after(table, file):
            raise row.error(
                f"without {_OFFSET}, the times may count from a file before {file}. Add it in Raven or, "
                f"if they do not, call the table {PureWindowsPath(file).stem}.selections.txt."
            )


def _offset_s(row: Row, is_sequence: bool) -> float:
    if is_sequence and not (row.text(*_FILE) and row.text(_OFFSET)):
        raise row.error(f"a table of several files needs Begin Path and {_OFFSET}. Add them in Raven.")
    return row.seconds(_OFFSET if row.text(_OFFSET) else _BEGIN)


def read_audacity(table: Path) -> list[Event]:
    kinds = kinds_for(table)

    def other_names(label: str) -> list[str]:
        """BirdNET writes "Canis lupus, Gray Wolf", which is one sound and not a list of two."""
        return label.split(", ", 1) if table.name.lower().endswith(".birdnet.results.txt") else []

    return [
        kinds.event(*row.span_s("start", "end"), row.text("label"), *other_names(row.text("label")))
        for row in read_headerless(table, ["start", "end", "label"])
        # A backslash opens the frequency range of the label above.
        if row.text("start") != "\\"
    ]
