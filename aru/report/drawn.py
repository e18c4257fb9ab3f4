"""The windows that `aru audit` drew, which the page offers for marking blind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from aru.errors import AruError, Notes
from aru.labels.marks import WINDOW_ID
from aru.labels.table import read_table
from aru.results.folder import OutputFolder
from aru.results.records import Recording, parse_time
from aru.survey.audit.sampling import context_of
from aru.survey.records import ClipFile
from aru.text import unguarded

RecordingsByFile = Mapping[tuple[Path, str], Sequence[Recording]]

_TABLE = "audit.csv"


@dataclass(frozen=True, slots=True)
class WindowToMark:
    """A row of audit.csv, with what the page needs to play it and to save its mark."""

    id: str
    folder: Path
    clip: ClipFile | None
    # The same with a second on either side, if the audit stored that.
    context: str
    # What to listen for, or nothing for any bird.
    target: str
    # These are for the saved marks. The page never shows them, as they would lead to the window's score.
    file: str
    site: str
    time: datetime | None


def read_drawn(
    folders: Sequence[OutputFolder], recordings: RecordingsByFile, notes: Notes
) -> list[WindowToMark]:
    """The drawn windows in their tables' order, which is random. Copies of a folder give each once."""
    windows: dict[str, WindowToMark] = {}
    for folder in folders:
        try:
            for window in _windows_of(folder, recordings, notes) if (folder.path / _TABLE).exists() else ():
                if window.id not in windows or not windows[window.id].clip:
                    windows[window.id] = window
        except (AruError, OSError) as error:
            notes.add("Lists of drawn windows that could not be read to their end", error)
    for window in windows.values():
        if not window.clip:
            notes.add("Drawn windows whose clips are not there", f"{window.id} in {window.folder}")
    return list(windows.values())


def _windows_of(folder: OutputFolder, recordings: RecordingsByFile, notes: Notes) -> Iterator[WindowToMark]:
    for row in read_table(folder.path / _TABLE, ["id"], ["file"], ["start_s"], ["clip"]):
        # The id becomes the name of a picture's file, so it must be one of ours.
        if not WINDOW_ID.fullmatch(window_id := row.text("id").lower()):
            notes.add("Rows left out", row.error("its id is not one that aru audit gives."))
            continue
        # Cards that were read from one mount share their names, and so do a microphone's runs.
        namesakes = recordings.get((folder.path, row.text("file")), [])
        sites = {namesake.place.site or namesake.place.recorder for namesake in namesakes}
        is_timed = len(namesakes) == 1 and namesakes[0].source != "microphone"
        time = parse_time(namesakes[0].timestamp_at(row.seconds("start_s"))) if is_timed else None
        path = folder.path / row.text("clip")
        clip = ClipFile(row.text("clip"), path.stat().st_size, channel=None) if path.is_file() else None
        context = context_of(row.text("clip"))
        context *= (folder.path / context).is_file()
        site = sites.pop() if len(sites) == 1 else ""
        yield WindowToMark(
            window_id, folder.path, clip, context, unguarded(row.text("target")), row.text("file"), site, time
        )
