"""Gather labelled recordings from folders and tables, whatever their format."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aru.errors import AruError
from aru.labels.clips import read_clips
from aru.labels.folder import Folder, is_audio
from aru.labels.kinds import OVERRULING_TABLE
from aru.labels.nips4b import is_annotation, read_nips4b
from aru.labels.recording import UNASSIGNED, LabelledRecording, timed_recording
from aru.labels.table import TABLE_SUFFIXES, WrongTable
from aru.labels.timed import is_named_as_timed, read_timed

_CLIP_TABLES = {"clips.csv", "labels.csv"}
_USUAL_SPLITS = ("train", "test")
# How many labels a notice names: more than BirdNET has classes that are not birds.
_MAX_NAMED = 120

log = logging.getLogger(__name__)


def read_labelled(
    paths: Sequence[Path], split: str | None = None, for_targets: bool = False
) -> list[LabelledRecording]:
    """The labelled recordings in these folders and tables, in their order and then by path.

    A source without splits is taken whole. What is left out, or taken as no bird, is logged. Marks that only
    say whether a named target was heard are left out, unless the labels are `for_targets`.
    """
    by_path: dict[Path, LabelledRecording] = {}
    seen: set[Path] = set()
    for path in paths:
        recordings, audio = _read_path(path, for_targets)
        seen.update(file.resolve() for file in audio)
        for recording in sorted(recordings, key=lambda recording: recording.path):
            key = recording.path.resolve()
            by_path[key] = _merged(by_path[key], recording) if key in by_path else recording
    if unlabelled := seen - by_path.keys():
        log.warning(
            "Recordings left out for want of labels: %d, such as %s.", len(unlabelled), min(unlabelled)
        )
    recordings = [replace(labelled, group=labelled.group or str(key)) for key, labelled in by_path.items()]
    chosen = recordings if split is None else _in_split(recordings, split.lower())
    _name_other_sounds(chosen)
    return chosen


def _read_path(path: Path, for_targets: bool) -> tuple[list[LabelledRecording], list[Path]]:
    """The labelled recordings, and all the audio that ought to have labels."""
    if not path.exists():
        raise AruError(f"There is no folder or table {path}. Check the path.")
    if path.is_dir():
        folder = Folder(path)
        recordings, audio = list(_read_folder(folder, for_targets)), list(filter(is_audio, folder.files))
    elif is_audio(path):
        raise AruError(f"{path} is a recording. Give its label file, or the folder that holds both.")
    elif is_annotation(path):
        recordings, audio = read_nips4b([path], Folder(path.absolute().parent.parent)), []
    else:
        recordings, audio = _read_table(path, Folder(path.parent), for_targets), []
    if not recordings:
        raise AruError(
            f"{path} has no labelled recordings. Put Raven or Audacity labels beside them, "
            "or give a table with the columns path and hasbird."
        )
    return recordings, audio


def _read_folder(folder: Folder, for_targets: bool) -> Iterator[LabelledRecording]:
    yield from read_nips4b(list(filter(is_annotation, folder.files)), folder)
    for table in folder.files:
        if table.suffix.lower() in TABLE_SUFFIXES and not is_annotation(table):
            try:
                yield from _read_table(table, folder, for_targets)
            except WrongTable:
                # Cards and project folders hold other text too.
                if table.name.lower() in _CLIP_TABLES or is_named_as_timed(table, folder):
                    raise


def _read_table(table: Path, folder: Folder, for_targets: bool) -> list[LabelledRecording]:
    try:
        return read_clips(table, folder, for_targets)
    except WrongTable:
        if (recordings := read_timed(table, folder)) is None:
            raise
        return recordings


def _merged(first: LabelledRecording, second: LabelledRecording) -> LabelledRecording:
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
    return LabelledRecording(
        first.path, has_bird, events, label, group, split, first.absent and second.absent, first.channel
    )


def _in_split(recordings: list[LabelledRecording], split: str) -> list[LabelledRecording]:
    chosen = [recording for recording in recordings if recording.split in ("", split)]
    if recordings and not chosen:
        splits = ", ".join(sorted({recording.split for recording in recordings}))
        raise AruError(f"No recording is in the split '{split}'. Choose one of: {splits}.")
    if strays := [
        recording for recording in recordings if recording.split not in ("", split, *_USUAL_SPLITS)
    ]:
        splits = _counted("" if stray.split == UNASSIGNED else stray.split for stray in strays)
        log.warning(
            "Recordings left out because their split is neither train nor test: %s, such as %s.",
            splits,
            strays[0].path,
        )
    return chosen


def _name_other_sounds(recordings: list[LabelledRecording]) -> None:
    events = [event for recording in recordings for event in recording.events or ()]
    for kind, taken_as in ("other", "not birds"), ("unknown", "unknown, and left out"):
        if labels := _counted(event.label for event in events if event.kind == kind):
            log.info("Labels taken as %s: %s. %s can say otherwise.", taken_as, labels, OVERRULING_TABLE)


def _counted(texts: Iterable[str]) -> str:
    counts = Counter(texts)
    shown = ", ".join(f"{text!r} ({count:,})" for text, count in counts.most_common(_MAX_NAMED))
    return shown + (f" and {len(counts) - _MAX_NAMED:,} more" if len(counts) > _MAX_NAMED else "")
