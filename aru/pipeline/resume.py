"""Which files an output folder already holds. In doubt, a file is scored again."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

from aru.output import text
from aru.output.folder import OutputFolder
from aru.output.recordings import Recording, read_recordings
from aru.pipeline.settings import RunSettings

_SAMPLED_PIECES = 16
_PIECE_BYTES = 2**13

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    index: int
    path: Path
    # What has been found there before: perhaps this audio, perhaps another card's.
    earlier: tuple[Recording, ...]
    # Its results are in the folder, and only its scores are wanted.
    is_done: bool


class _History:
    def __init__(self, folder: OutputFolder, settings: RunSettings) -> None:
        self._settings = settings
        self._read_run = cache(folder.read_run)
        self._by_place: dict[str, list[Recording]] = defaultdict(list)
        self._by_name: dict[str, dict[str, Recording]] = defaultdict(dict)
        for recording in read_recordings(folder.recordings):
            if recording.stamp:
                self._by_name[PurePath(recording.path).name][recording.stamp] = recording
                for place in {recording.file, recording.path}:
                    self._by_place[place].append(recording)

    def job(self, index: int, path: Path) -> Job:
        real = real_path(path)
        earlier = [*self._by_place.get(real, ()), *self._by_place.get(text.path_cell(str(path)), ())]
        namesakes = self._by_name.get(PurePath(real).name, {})
        now = stamp(path) if earlier or namesakes else ""
        # A card that comes back may be mounted somewhere else, and another may have its old place.
        moved = namesakes.get(now)
        if moved and moved not in earlier and stamp(Path(moved.path)) != now:
            earlier.append(moved)
        is_done = any(each.stamp == now and self._is_enough(each) for each in earlier)
        return Job(index, path, tuple(dict.fromkeys(earlier)), is_done)

    def _is_enough(self, recording: Recording) -> bool:
        zone = self._settings.zone
        has_times = not zone or self._read_run(recording.run).get("zone") == str(zone)
        has_clips = recording.clips == "all" or self._settings.clips == "none"
        wants_speech = self._settings.speech == "keep" and self._settings.clips != "none"
        lacks_speech = wants_speech and recording.muted_s and recording.kept_s
        return bool(recording.complete) and has_times and has_clips and not lacks_speech


def plan(paths: Iterable[Path], folder: OutputFolder, settings: RunSettings) -> list[Job]:
    history = _History(folder, settings)
    jobs: list[Job] = []
    done = 0
    for path in paths:
        job = history.job(len(jobs), path)
        done += job.is_done
        if settings.scores or not job.is_done:
            jobs.append(job)
    if done:
        fate = "scored again for --scores alone" if settings.scores else "passed over"
        log.info("Recordings that are already in %s, and are %s: %d.", folder.path, fate, done)
    return jobs


def real_path(path: Path) -> str:
    return text.path_cell(os.path.realpath(path))


def stamp(path: Path) -> str:
    """Tells that a file is as it was, without reading it all. Empty if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            digest = hashlib.sha256(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode())
            for position in range(0, status.st_size, max(_PIECE_BYTES, status.st_size // _SAMPLED_PIECES)):
                file.seek(position)
                digest.update(file.read(_PIECE_BYTES))
    except OSError:
        return ""
    # The letter keeps a spreadsheet from taking it for a number.
    return "s" + digest.hexdigest()[:16]
