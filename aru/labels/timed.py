"""Tables of timed labels: which format each is in, and which recordings it belongs to."""

import logging
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

from aru.audio.files import open_file
from aru.errors import AruError
from aru.labels.birdnet import read_birdnet
from aru.labels.dcase import read_events
from aru.labels.folder import Folder, is_audio, recording_beside
from aru.labels.recording import MIN_BIRD_S, Event, LabelledRecording, in_order, timed_recording
from aru.labels.selections import is_named_after, read_audacity, read_raven
from aru.labels.table import WrongTable

_RAVEN_NAME = re.compile(r"(?i)\.(selections|birdnet\.selection\.table)\.txt$")
_AUDACITY_NAME = re.compile(r"(?i)\.(labels|birdnet\.results)\.txt$")
_BIRDNET_CSV_NAME = re.compile(r"(?i)\.birdnet\.results(\.kaleidoscope)?\.csv$")
_BIRDNET_COMBINED = re.compile(r"BirdNET_(SelectionTable\.txt|CombinedTable\.csv|Kaleidoscope\.csv)")
_AFTER_RECORDING_NAME = re.compile(
    r"(?i)(\.table\.\d+)?(\.selections|\.labels|\.birdnet\.(selection\.table|results(\.kaleidoscope)?))?\.\w+$"
)

log = logging.getLogger(__name__)


def read_timed(table: Path, folder: Folder) -> list[LabelledRecording] | None:
    """A table's recordings with their labels.

    None if neither its header nor its name says that it holds timed labels.
    """
    if (events_by_file := _timed_events(table, folder)) is None:
        return None
    if _BIRDNET_COMBINED.fullmatch(table.name) and not any(events_by_file.values()):
        return []
    return [
        _within_audio(_recording(file, table, folder, is_only=len(events_by_file) == 1), events, table)
        for file, events in events_by_file.items()
    ]


def is_named_as_timed(table: Path, folder: Folder) -> bool:
    if any(name.search(table.name) for name in (_RAVEN_NAME, _AUDACITY_NAME, _BIRDNET_CSV_NAME)):
        return True
    name = _AFTER_RECORDING_NAME.sub("", table.name)
    return table.suffix.lower() == ".txt" and _audio_called(name, table, folder) is not None


def _timed_events(table: Path, folder: Folder) -> dict[str, list[Event]] | None:
    for read, its_names in (read_raven, _RAVEN_NAME), (read_birdnet, _BIRDNET_CSV_NAME):
        try:
            return read(table)
        except WrongTable:
            if its_names.search(table.name):
                raise
    return {"": read_audacity(table)} if is_named_as_timed(table, folder) else None


def _with_length(event: Event) -> Event:
    """A label that marks a point is given just enough length to count."""
    return event if event.end_s > event.start_s else replace(event, end_s=event.start_s + MIN_BIRD_S)


def _within_audio(path: Path, events: list[Event], table: Path) -> LabelledRecording:
    starts_s = [event.start_s for event in events]
    end_s = _end_before(max(starts_s), path) if events else math.inf
    within = [_with_length(event) for event in events if event.start_s < end_s]
    if events and not within:
        raise AruError(
            f"{path} ends at {end_s:g} s, before its labels in {table} begin at {min(starts_s):g} s. "
            "If Raven had several files open, add Begin Path and File Offset (s) there."
        )
    if late := len(events) - len(within):
        log.warning("Labels in %s left out because %s ends before them: %d.", table, path, late)
    return timed_recording(path, within)


def _end_before(time_s: float, path: Path) -> float:
    """Where a recording ends, or infinity if it goes on past this time."""
    # What is wrong with a recording is said when it is used.
    with suppress(AruError), open_file(path) as source:
        wanted = time_s * source.format.rate_hz
        # A header may say too little, so only the audio itself can show that it ends.
        if (source.frames or 0) <= wanted:
            frames = 0
            for block in source.blocks:
                if (frames := frames + len(block)) > wanted:
                    return math.inf
            return frames / source.format.rate_hz
    return math.inf


def _audio_called(name: str, table: Path, folder: Folder) -> Path | None:
    path = folder.find(name, table)
    return path if path and is_audio(path) else None


def _recording(written: str, table: Path, folder: Folder, is_only: bool) -> Path:
    name = written or _AFTER_RECORDING_NAME.sub("", table.name)
    if not written:
        # Raven puts the table's own name after the recording's, and either may have dots in it.
        names = (name.rsplit(".", dots)[0] for dots in range(name.count(".") + 1))
        path = next(filter(None, (_audio_called(name, table, folder) for name in names)), None)
    elif is_only and is_named_after(table, written):
        # The path that it gives is out of date once the folder has been copied or renamed.
        path = recording_beside(table, PureWindowsPath(written)) or folder.find(written, table)
    else:
        path = folder.find(written, table)
    if path is None:
        raise AruError(f"{table} labels the recording '{name}', which is not there. Put it beside the table.")
    return path


def read_examples(table: Path, audio: Path) -> list[Event]:
    if not table.is_file() or is_audio(table):
        raise AruError(f"{table} is not a label file. Give the recording first, and then its labels.")
    return in_order(_of_recording(_events_by_file(table), table, audio))


def _events_by_file(table: Path) -> Mapping[str, list[Event]]:
    for read in (read_events, partial(read_raven, is_vouched_for=True), read_birdnet):
        with suppress(WrongTable):
            return read(table)
    return {"": read_audacity(table)}


def _of_recording(events_by_file: Mapping[str, list[Event]], table: Path, audio: Path) -> list[Event]:
    """The events of that recording.

    A table of only one is taken at the user's word, since files get renamed and converted.
    """
    if len(events_by_file) <= 1:
        return next(iter(events_by_file.values()), [])
    named = [
        name for name in events_by_file if PureWindowsPath(name).stem.casefold() == audio.stem.casefold()
    ]
    if len(named) != 1:
        raise AruError(
            f"{table} labels several recordings, and not one alone is {audio.name}. Check its names."
        )
    return events_by_file[named[0]]
