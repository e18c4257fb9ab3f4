"""Giving a folder's recordings another threshold: what that would cost, and which of them it leaves."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aru.batch.earlier_runs import has_verdicts, runs_at_other_thresholds
from aru.batch.resume import earlier_at
from aru.errors import AruError
from aru.results.records import AUDIT_LABEL, Recording, RunRecord
from aru.results.store import Store

_NO_SOURCE = "they are live sound, which cannot be cut again"
_NO_SCORES = (
    "they have no stored scores, as when aru 0.1.0 or an earlier model scored them, or the ledger was lost. "
    "Score them into a new --out"
)
_NOT_READ = "this run did not find them among its inputs, or they have changed"

log = logging.getLogger(__name__)


class ClipLoss(NamedTuple):
    """The clips that a higher threshold would delete. The other clips may be shortened or split."""

    threshold: float
    clips: int
    deleted_clips: int


class ThresholdChange:
    """Guards a run at a new threshold. `confirm` is shown what would be lost, and raises to refuse."""

    def __init__(self, paths: Sequence[Path], confirm: Callable[[ClipLoss], None]) -> None:
        self._paths = paths
        self._confirm = confirm
        self._cuts_again = False

    def check(self, store: Store, now: RunRecord) -> None:
        """Refuse the change, or have it confirmed, before the run alters anything."""
        ledger, threshold = store.ledger, now["threshold"]
        others = runs_at_other_thresholds(ledger, now)
        file_runs = ledger.runs_with_recordings(only_files=True)
        if not (left := [run for run in file_runs if run in others]):
            return
        given = {
            old
            for path in self._paths
            for old in earlier_at(ledger, path)
            if old.run in others and not old.is_hidden
        }
        changing = [recording for recording in given if has_verdicts(ledger, recording, now)]
        if not changing and len(left) == len(file_runs):
            # More likely a slip than a wish for two thresholds in one folder.
            cause = _NO_SCORES if given else "none of these recordings is among them"
            raise AruError(
                f"{store.folder.path} holds results made with threshold {others[left[0]]}. Use the same, "
                f"or choose another --out. They cannot take {threshold}, since {cause}."
            )
        scores = [
            row.score
            for recording in changing
            if others[recording.run] < threshold
            for row in ledger.detections(recording)
            if row.label != AUDIT_LABEL and store.folder.holds_clip(row.clip)
        ]
        if scores and now["clips"] != "none":
            self._confirm(ClipLoss(threshold, len(scores), sum(score < threshold for score in scores)))
        self._cuts_again = bool(changing)

    def conclude(self, store: Store, now: RunRecord) -> None:
        """Say which recordings stay at another threshold, and what else is now out of date."""
        ledger, others = store.ledger, runs_at_other_thresholds(store.ledger, now)
        left: defaultdict[str, list[Recording]] = defaultdict(list)
        for recording in ledger.recordings() if others else ():
            if recording.run in others:
                cause = _NOT_READ if has_verdicts(ledger, recording, now) else _NO_SCORES
                left[cause if recording.source == "file" else _NO_SOURCE].append(recording)
        for cause, [first, *rest] in left.items():
            log.warning(
                f"Recordings that keep their clips and their earlier threshold: {1 + len(rest):,}, such as "
                f"{first.file} at {others[first.run]}. That is because {cause}."
            )
        if self._cuts_again:
            _tidy(store)


def _tidy(store: Store) -> None:
    for folder in (*store.folder.clips.glob("*/*/"), *store.folder.clips.glob("*/")):
        with suppress(OSError):
            folder.rmdir()  # Only if it is now empty.
    if store.ledger.species.any():
        log.warning("The species are those of the earlier clips. Run BirdNET and `aru species` again.")
    if (store.folder.path / "report").is_dir():
        log.info("The report is of the earlier clips. Run `aru report` again, and your marks will follow.")
