"""Comparing a run with a folder's earlier ones: what may share the folder, and what can be reused.

A file's stored verdicts let it be cut again at another threshold without being scored again.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aru.errors import AruError, Notes
from aru.model.loading import EARLIER_MODELS, shipped_path
from aru.model.model_file import ModelFile, read_model_file
from aru.resources import DEFAULT_MODEL, SHIPPED_MODELS
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.opening import read_ledger
from aru.results.records import Recording, RunRecord

_SPEECH_KEYS = ("speech_model_sha256", "speech_threshold")


class FolderMemory:
    """The model and threshold of a folder's latest run, which a later one takes unless it is given others."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder, self._run = folder, _last_scoring_run(folder)
        self._sha256 = str(self._run.get("model_sha256"))
        self._earlier_model = EARLIER_MODELS.get(self._sha256)

    @property
    def model(self) -> str:
        if self._earlier_model:
            return self._earlier_model.name
        # Before 0.3.0 a folder kept no copy of a model, only the name or path that it was given.
        given = str(self._run.get("config", {}).get("model"))
        for path in self._folder.model_copy(self._sha256), Path(given):
            if given not in SHIPPED_MODELS and path.is_file():
                return str(path)
        return given if given in SHIPPED_MODELS else DEFAULT_MODEL

    def threshold_for(self, file: ModelFile) -> float | None:
        """None leaves the model's own, as for a shipped model's successor where the default was in use."""
        threshold, earlier = self._run.get("threshold"), self._earlier_model
        is_chosen = earlier and earlier.name == file.name and threshold != earlier.default_threshold
        return threshold if is_chosen or file.sha256() == self._sha256 else None


def _last_scoring_run(folder: OutputFolder) -> RunRecord:
    def runs() -> Iterator[RunRecord]:
        """From the latest. The small files spare a copy of the ledger."""
        for path in sorted(folder.runs.glob("[0-9]*.json"), reverse=True):
            with suppress(OSError, TypeError, ValueError):
                yield dict(json.loads(path.read_bytes()))
        if folder.ledger.is_file():
            with read_ledger(folder, Notes()) as ledger:
                yield from reversed(ledger.runs())

    return next((run for run in runs() if isinstance(run.get("threshold"), float)), {})


def differences(earlier: RunRecord, now: RunRecord) -> str:
    """In words, what the earlier run did otherwise. Empty if nothing."""
    if "model_sha256" not in earlier:
        return "settings that are no longer on record"
    if _is_upgrade(earlier, now):
        return f"an earlier version of '{now['model']}'"
    if earlier.get("model_sha256") != now["model_sha256"]:
        return f"another model ('{earlier.get('model')}', {str(earlier.get('model_sha256'))[:8]})"
    changed = [f"threshold {earlier.get('threshold')}"] * (earlier.get("threshold") != now["threshold"])
    if not _has_same_channel(earlier, now):
        changed.append(f"channel {earlier['channel']}" if earlier.get("channel") else "every channel")
    return " and ".join(changed)


def refuse_mixing(folder: OutputFolder, ledger: Ledger, now: RunRecord, any_threshold: bool) -> None:
    """Refuse to add files that are scored another way.

    A file is scored once in a folder, so its results could not be compared with the others'.
    """
    for earlier in ledger.runs_with_recordings(only_files=True).values():
        if any_threshold:
            earlier = {**earlier, "threshold": now["threshold"]}
        if (other := differences(earlier, now)) and not _is_upgrade(earlier, now):
            raise AruError(
                f"{folder.path} holds results made with {other}. Use the same, or choose another --out."
            )


def runs_at_other_thresholds(ledger: Ledger, now: RunRecord) -> dict[int, float]:
    """The threshold of each run that has recordings at another.

    A shipped model's new default does not count as another.
    """
    return {
        number: run["threshold"]
        for number, run in ledger.runs_with_recordings().items()
        if run.get("threshold") not in (None, now["threshold"]) and not _is_upgrade(run, now)
    }


def holds_unmuted_clips(folder: OutputFolder, ledger: Ledger) -> bool:
    unmuted = {number for number, run in ledger.runs_with_recordings().items() if run.get("speech") != "mute"}
    recordings = (recording for run in unmuted for recording in ledger.recordings_of_run(run))
    return any(
        (folder.path / row.clip).is_file() for recording in recordings for row in ledger.detections(recording)
    )


def _is_upgrade(earlier: RunRecord, now: RunRecord) -> bool:
    """Whether the same command made both runs, and only the release of its shipped model differs."""
    model = EARLIER_MODELS.get(str(earlier.get("model_sha256")))
    if not model or earlier["model_sha256"] == now["model_sha256"]:
        return False
    shipped = read_model_file(shipped_path(model.name))
    thresholds = earlier.get("threshold"), now["threshold"]
    is_same_choice = thresholds[0] == thresholds[1] or thresholds == (
        model.default_threshold,
        shipped.threshold,
    )
    return now["model_sha256"] == shipped.sha256() and is_same_choice and _has_same_channel(earlier, now)


def _has_same_channel(earlier: RunRecord, now: RunRecord) -> bool:
    """Whether both runs chose the same channel. Format 1 recorded no choice as channel 1."""
    was_default = "format_version" not in earlier and earlier.get("channel") == 1
    return bool(earlier.get("channel") == now["channel"] or (was_default and now["channel"] is None))


def has_verdicts(ledger: Ledger, recording: Recording, now: RunRecord) -> bool:
    """Whether the ledger holds this run's model's verdicts on the recording."""
    is_same_model = ledger.run(recording.run).get("model_sha256") == now["model_sha256"]
    return is_same_model and ledger.has_verdicts(recording)


def reusable_verdicts(ledger: Ledger, recording: Recording, now: RunRecord) -> bytes | None:
    """A recording's packed verdicts.

    None if it must be scored again, because the earlier run stopped early or did not listen for speech as
    this one does.
    """
    earlier = ledger.run(recording.run)
    knows_speech = now["speech"] == "keep" or all(earlier.get(key) == now[key] for key in _SPEECH_KEYS)
    if not (recording.time.complete and knows_speech and has_verdicts(ledger, recording, now)):
        return None
    return ledger.verdicts(recording)
