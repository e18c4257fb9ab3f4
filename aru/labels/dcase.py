"""The tables of DCASE Task 5, few-shot bioacoustic event detection."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from aru.errors import AruError
from aru.labels.folder import Folder, is_audio
from aru.labels.recording import Event, LabelledRecording, SoundKind, timed_recording
from aru.labels.table import Row, WrongTable, read_table

SHOTS = 5
COLUMNS = FILE, START, END = "Audiofilename", "Starttime", "Endtime"
# The one class of a task's table.
QUERY = "Q"

Span = tuple[float, float]


@dataclass(frozen=True)
class Task:
    """One recording of a few-shot task, with its labelled events."""

    table: Path
    # The recording's name as the table writes it, which is how predictions are matched to it.
    name: str
    # In time order, so the first five are the shots.
    positives: list[Span]
    unknowns: list[Span]

    @property
    def subset(self) -> str:
        return self.table.absolute().parent.name

    def audio(self) -> Path:
        return _audio(self.name, self.table)


def read_events(table: Path) -> dict[str, list[Event]]:
    """The events by recording. Each has its column's name as label, and one marked UNK is of unknown kind."""
    events: dict[str, list[Event]] = {}
    for row in _rows(table):
        span, marked = row.span_s(START, END), events.setdefault(row.text(FILE), [])
        for column in map(str.upper, row.cells):
            answer = row.text(column).upper()
            if answer in ("POS", "UNK"):
                marked.append(Event(*span, column, "bird" if answer == "POS" else "unknown"))
            elif column == QUERY and answer != "NEG":
                raise row.error(f"{QUERY} is {row.text(column)!r}. Write POS or UNK.")
    return events


def read_tasks(*folders: Path) -> list[Task]:
    """Every task under these folders. Each folder that holds some is a subset."""
    by_name: dict[str, Task] = {}
    for task in chain.from_iterable(map(_tasks_in, folders)):
        if (first := by_name.setdefault(task.name, task)) is not task:
            raise AruError(f"{first.table} and {task.table} both label {task.name}. Rename or remove one.")
    return list(by_name.values())


def _tasks_in(folder: Path) -> list[Task]:
    if not folder.is_dir():
        raise AruError(f"There is no folder {folder}. Give a folder of DCASE Task 5 tasks.")
    tasks = [
        Task(table, name, _queried(events, "bird"), _queried(events, "unknown"))
        for table in _tables(folder, QUERY)
        for name, events in read_events(table).items()
    ]
    if not tasks:
        columns = ",".join([*COLUMNS, QUERY])
        raise AruError(f"{folder} holds no tasks. Put a CSV with {columns} beside each recording.")
    return tasks


def _queried(events: list[Event], kind: SoundKind) -> list[Span]:
    return sorted(
        (event.start_s, event.end_s) for event in events if (event.label, event.kind) == (QUERY, kind)
    )


def holds_tasks(path: Path) -> bool:
    with suppress(AruError):
        return bool(read_tasks(path))
    return False


def read_training_set(folder: Path) -> list[LabelledRecording]:
    """The recordings under a folder that have a column for each class. Tasks are left for testing."""
    recordings = []
    for table in _tables(folder):
        for name, events in read_events(table).items():
            # A row that is POS for one class is UNK for most others.
            known = {(event.start_s, event.end_s) for event in events if event.kind == "bird"}
            marked = [
                event for event in events if event.kind == "bird" or (event.start_s, event.end_s) not in known
            ]
            if marked and not any(event.label == QUERY for event in marked):
                recordings.append(timed_recording(_audio(name, table), marked))
    return recordings


def read_predictions(table: Path) -> dict[str, list[Span]]:
    predictions = defaultdict(list)
    for row in _rows(table):
        # "./" guards a name that a spreadsheet would take for a formula.
        predictions[row.text(FILE).removeprefix("./")].append(row.span_s(START, END))
    return dict(predictions)


def _rows(table: Path, *more: str) -> Sequence[Row]:
    return read_table(table, *([column] for column in (*COLUMNS, *more)))


def _tables(folder: Path, *more: str) -> list[Path]:
    """The folder's DCASE tables. Another table is passed over, unless it is named after a recording."""
    files = Folder(folder).files
    recordings = {path.with_suffix("") for path in files if is_audio(path)}
    tables = []
    for table in (path for path in files if path.suffix.lower() == ".csv"):
        try:
            _rows(table, *more)
            tables.append(table)
        except WrongTable:
            if more and table.with_suffix("") in recordings:
                raise
    return tables


def _audio(name: str, table: Path) -> Path:
    folder = Folder(table.parent)
    for written in (name, Path(name).stem, table.stem):
        if (path := folder.find(written, table)) and is_audio(path):
            return path
    raise AruError(f"{table} labels the recording '{name}', which is not there. Put it beside the table.")
