"""Gather labelled recordings from folders and tables, whatever their format."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aru.errors import AruError
from aru.labels.audacity import read_audacity
from aru.labels.clips import read_clips
from aru.labels.folder import Folder, is_audio
from aru.labels.nips4b import is_annotation, read_nips4b
from aru.labels.raven import read_raven
from aru.labels.recording import MIN_BIRD_S, Event, Recording, timed_recording
from aru.labels.table import WrongTable

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
_AFTER_RECORDING_NAME = re.compile(r"(\.table\.\d+)?(\.selections|\.labels)?\.\w+$", re.IGNORECASE)
_SURELY_LABELS = re.compile(r"(clips|labels)\.csv|.*\.(selections|labels)\.txt", re.IGNORECASE)

_log = logging.getLogger(__name__)


def read_labelled(paths: Sequence[Path], split: str | None = None) -> list[Recording]:
    """The labelled recordings in these folders and tables, in their order and then by path.

    A source without splits is taken whole. Recordings without labels are counted in a logged warning.
    """
    by_path: dict[Path, Recording] = {}
    seen: set[Path] = set()
    for path in paths:
        recordings, audio = _read_path(path)
        seen.update(each.resolve() for each in audio)
        for recording in sorted(recordings, key=lambda each: each.path):
            key = recording.path.resolve()
            by_path[key] = _merged(by_path[key], recording) if key in by_path else recording
    if unlabelled := seen - by_path.keys():
        _log.warning(
            "Recordings left out for want of labels: %d, such as %s.", len(unlabelled), min(unlabelled)
        )
    recordings = [replace(each, group=each.group or str(key)) for key, each in by_path.items()]
    return recordings if split is None else _in_split(recordings, split.lower())


def _read_path(path: Path) -> tuple[list[Recording], list[Path]]:
    """The labelled recordings, and all the audio that ought to have labels."""
    if not path.exists():
        raise AruError(f"There is no folder or table {path}. Check the path.")
    if path.is_dir():
        folder = Folder(path)
        recordings, audio = list(_read_folder(folder)), list(filter(is_audio, folder.files))
    elif is_audio(path):
        raise AruError(f"{path} is a recording. Give its label file, or the folder that holds both.")
    elif is_annotation(path):
        recordings, audio = read_nips4b([path], Folder(path.absolute().parent.parent)), []
    else:
        recordings, audio = _read_table(path, Folder(path.parent)), []
    if not recordings:
        raise AruError(
            f"{path} has no labelled recordings. Put Raven or Audacity labels beside them, "
            "or give a table with the columns path and hasbird."
        )
    return recordings, audio


def _read_folder(folder: Folder) -> Iterator[Recording]:
    yield from read_nips4b(list(filter(is_annotation, folder.files)), folder)
    for table in folder.files:
        if table.suffix.lower() in _TABLE_SUFFIXES and not is_annotation(table):
            try:
                yield from _read_table(table, folder)
            except WrongTable:
                # Cards and project folders hold other text too.
                if _SURELY_LABELS.fullmatch(table.name) or _is_sidecar(table, folder):
                    raise


def _read_table(table: Path, folder: Folder) -> list[Recording]:
    try:
        return read_clips(table, folder)
    except WrongTable as error:
        not_clips = error
    try:
        events_by_file = read_raven(table)
    except WrongTable:
        if table.name.lower().endswith(".selections.txt"):
            raise
        if not (table.name.lower().endswith(".labels.txt") or _is_sidecar(table, folder)):
            raise not_clips from None
        events_by_file = {"": read_audacity(table)}
    return [
        timed_recording(_recording(file, table, folder), map(_with_length, events))
        for file, events in events_by_file.items()
    ]


def _with_length(event: Event) -> Event:
    """A label that marks a point is given just enough length to count."""
    return event if event.end_s > event.start_s else replace(event, end_s=event.start_s + MIN_BIRD_S)


def _is_sidecar(table: Path, folder: Folder) -> bool:
    return table.suffix.lower() == ".txt" and _namesake(table, folder) is not None


def _namesake(table: Path, folder: Folder) -> Path | None:
    path = folder.find(_AFTER_RECORDING_NAME.sub("", table.name), table)
    return path if path and is_audio(path) else None


def _recording(written: str, table: Path, folder: Folder) -> Path:
    path = folder.find(written, table) if written else _namesake(table, folder)
    if path is None:
        name = written or _AFTER_RECORDING_NAME.sub("", table.name)
        raise AruError(f"{table} labels the recording '{name}', which is not there. Put it beside the table.")
    return path


def _merged(first: Recording, second: Recording) -> Recording:
    """One recording from two tables: times add up, and a clip table adds its label, group and split."""
    has_bird, events = first.has_bird, first.events if second.events is None else second.events
    if first.events is not None and second.events is not None:
        both = timed_recording(first.path, first.events + second.events)
        has_bird, events = both.has_bird, both.events
    elif first.has_bird != second.has_bird:
        raise AruError(f"{first.path} is labelled both with a bird and without. Correct one of the labels.")
    if first.split and second.split and first.split != second.split:
        raise AruError(f"{first.path} is in two splits, {first.split} and {second.split}. Keep one.")
    label, group, split = (
        first.label or second.label,
        first.group or second.group,
        first.split or second.split,
    )
    return Recording(first.path, has_bird, events, label, group, split)


def _in_split(recordings: list[Recording], split: str) -> list[Recording]:
    chosen = [recording for recording in recordings if recording.split in ("", split)]
    if recordings and not chosen:
        splits = ", ".join(sorted({recording.split for recording in recordings}))
        raise AruError(f"No recording is in the split '{split}'. Choose one of: {splits}.")
    return chosen
