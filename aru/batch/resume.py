"""Which files the ledger already holds. In doubt, a file is read again."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from aru import text
from aru.audio.start_time import name_time
from aru.batch.earlier_runs import has_verdicts, reusable_verdicts
from aru.batch.run import Run
from aru.results.ledger import Ledger
from aru.results.overlaps import path_rank
from aru.results.records import FileRecord, Recording

_SAMPLED_PIECES = 16
_PIECE_BYTES = 2**13
# A WAV's lengths lie within this, and change if it grows or is mended.
_LENGTHS_BYTES = 64
_OPENING_BYTES = 2**16


@dataclass(frozen=True, slots=True)
class Job:
    """A file to stage, with all that a worker needs to know of the ledger."""

    index: int
    path: Path
    # The recordings that have been found at its path, or under its name: perhaps this audio, perhaps another
    # card's.
    earlier: tuple[Recording, ...] = ()
    # Those among them that would need no more scoring, if this is their audio.
    up_to_date: tuple[Recording, ...] = ()
    # Stored verdicts by id, for those that need only be cut again at this run's threshold.
    verdicts: dict[str, bytes] = field(default_factory=dict)
    # The id of the one whose file this is, if that has been renamed for another time.
    renamed_id: str = ""

    def under_new_name(self, recording: Recording, file: FileRecord) -> Recording:
        if recording.id != self.renamed_id:
            return recording
        return recording._replace(
            file=text.path_cell(str(self.path)), origin=recording.origin._replace(path=file.path)
        )


class _Earlier(NamedTuple):
    recording: Recording
    is_untouched: bool
    # Whether the file begins as it did.
    is_alike: bool
    is_renamed: bool = False


def is_done(run: Run, path: Path) -> bool:
    """Whether the file is untouched since it was scored, and there is nothing to add."""
    zone = run.setup.settings.zone
    return any(
        is_untouched and _is_up_to_date(recording, run) and zone in ("", recording.assumed_zone)
        for recording, is_untouched, *_ in _earlier(run.store.ledger, path)
    )


def note_lost_clips(run: Run) -> None:
    """If the whole of clips/ has gone, have its clips cut again.

    Clips that were deleted one by one were meant to go.
    """
    store, ledger = run.store, run.store.ledger
    if run.setup.settings.clips != "none" and not store.folder.clips.exists():
        for recording in map(ledger.recording, store.missing_clips):
            # Another model would not make the same clips.
            is_same_model = ledger.run(recording.run).get("model_sha256") == run.setup.run["model_sha256"]
            if is_same_model and recording.source == "file":
                store.amend(recording, recording._replace(output=recording.output._replace(clips="none")))


def make_job(run: Run, path: Path, index: int) -> Job:
    ledger, earlier = run.store.ledger, []
    matches = _earlier(ledger, path)
    for recording in dict.fromkeys(old.recording for old in matches):
        # Of two copies in one run, their paths decide which counts, and not which was scored first.
        if recording.run != run.number or path_rank(recording.origin.path) <= path_rank(_real_path(path)):
            earlier.append(recording)
    verdicts = {
        old.id: packed
        for old in earlier
        if old.run in run.other_thresholds and (packed := reusable_verdicts(ledger, old, run.setup.run))
    }
    up_to_date = tuple(old for old in earlier if _is_up_to_date(old, run))
    renamed_id = next((old.recording.id for old in matches if old.is_renamed), "")
    return Job(index, path, tuple(earlier), up_to_date, verdicts, renamed_id)


def earlier_at(ledger: Ledger, path: Path) -> list[Recording]:
    """The recordings that this file may be. Other cards' at its path count only if none is like it."""
    earlier = _earlier(ledger, path)
    alike = [old for old in earlier if old.is_alike]
    return [old.recording for old in alike or earlier]


def _earlier(ledger: Ledger, path: Path) -> list[_Earlier]:
    real = _real_path(path)
    if not ledger.has_file(_name(real), real, _modified_ns(real)):
        return []
    now = file_record(path)
    earlier = [
        _Earlier(
            ledger.recording(seen.recording),
            seen.stamp == now.stamp and bool(seen.fingerprint),
            seen.fingerprint == now.fingerprint,
        )
        for seen in ledger.files_like(now)
    ]
    if (twin := ledger.latest_twin(now)) and _is_renamed(twin, now):
        recording = ledger.recording(twin.recording)
        # Dead air is the same in every file.
        earlier += [_Earlier(recording, False, True, is_renamed=True)] * bool(recording.origin.opening)
    return earlier


def _is_renamed(old: FileRecord, now: FileRecord) -> bool:
    """Whether its name now gives another time. A file that is still under its old name was copied."""
    return (
        name_time(now.name) not in (None, name_time(old.name)) and _modified_ns(old.path) != old.modified_ns
    )


def _modified_ns(path: str) -> int:
    try:
        return Path(path).stat().st_mtime_ns
    except OSError:
        return -1


def _is_up_to_date(recording: Recording, run: Run) -> bool:
    settings, time, output = run.setup.settings, recording.time, recording.output
    if recording.is_hidden:
        return bool(time.complete) and (settings.clips == "none" or output.clips == "all")
    if recording.run in run.other_thresholds and has_verdicts(run.store.ledger, recording, run.setup.run):
        return False
    if not time.complete or settings.clips == "none":
        return bool(time.complete)
    lacks_speech = settings.speech == "keep" and time.muted_s and output.kept_s
    return not (output.clips != "all" or lacks_speech or settings.audit_share > output.audit_share)


def _name(path: str) -> str:
    return path.rpartition(os.sep)[2]


def _real_path(path: Path) -> str:
    return text.path_cell(os.path.realpath(path))


def file_record(path: Path) -> FileRecord:
    """Identify a file without reading it all.

    The stamp shows that it is untouched, and the fingerprint finds its copies.
    """
    real, stamp, fingerprint = _real_path(path), "unknown", "unknown"
    try:
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                digest = hashlib.sha256(
                    f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode()
                )
                for position in range(
                    0, status.st_size, max(_PIECE_BYTES, status.st_size // _SAMPLED_PIECES)
                ):
                    file.seek(position)
                    digest.update(file.read(_PIECE_BYTES))
                file.seek(_LENGTHS_BYTES)
                fingerprint = hashlib.sha256(file.read(_OPENING_BYTES)).hexdigest()[:16]
                # The letter keeps a spreadsheet from taking it for a number.
                stamp = "s" + digest.hexdigest()[:16]
    except OSError:
        pass  # Opening it to be scored names the fault.
    return FileRecord(_name(real), fingerprint, stamp, real, modified_ns=_modified_ns(real))
