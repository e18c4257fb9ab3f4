"""A new model from a user's own labelled recordings."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from aru.errors import AruError
from aru.evaluation.metrics import threshold_for_recall
from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.evaluation.trials import clip_trials, window_trials
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, NO_BIRD, LabelledRecording
from aru.labels.splitting import hold_out
from aru.model.loading import model_from
from aru.model.model_file import ModelFile
from aru.training.clips import TrainingClip, load_clips
from aru.training.held_out import on_its_own
from aru.training.plan import Plan
from aru.training.scenes import SceneMixer

WANTED_RECALL = 0.9
MIN_THRESHOLD = 0.2
# With fewer, one stray label would set the threshold.
MIN_HELD_OUT_BIRDS = 20


def fit_and_validate(plan: Plan, fit: Callable[[SceneMixer], ModelFile]) -> ModelFile:
    """Train with `fit`, and judge it on held-out recordings.

    The card holds those counts, and then any card from `fit`.
    """
    recordings = read_labelled(plan.paths, plan.split)
    rest, held_out = list(recordings), list[LabelledRecording]()
    if plan.held_out_share:
        rest, held_out = hold_out(recordings, plan.held_out_share, plan.seed)
    # Held-out recordings are read now as well, so that a bad one shows before the long part.
    clips, unheard = load_clips(recordings, plan.channel), set(held_out)
    file = fit(_mixer([clip for clip in clips if clip.recording not in unheard]))

    scored = score_recordings(model_from(file), held_out, plan.channel)
    threshold = _threshold(scored, file.threshold)
    origin = f"A new {plan.kind}, trained on {len(rest)} recordings with seed {plan.seed}. "
    origin += f"Threshold: {threshold:g}"
    if threshold < file.threshold:
        origin += f", lowered from {file.threshold:g} to find more of the held-out birds"
    card = [f"{origin}.", on_its_own(scored, threshold), file.card]
    return replace(file, name=plan.name, threshold=threshold, card="\n\n".join(filter(None, card)) + "\n")


def _mixer(clips: list[TrainingClip]) -> SceneMixer:
    for truth, what in ((BIRD, "a bird"), (NO_BIRD, "no bird")):
        if not any(truth in clip.truth for clip in clips):
            raise AruError(f"Nothing is labelled as {what}. Add some, or fine-tune with `--from cnn`.")
    return SceneMixer(clips)


def _threshold(scored: Sequence[ScoredRecording], usual: float) -> float:
    """The usual threshold, or a lower one if that would lose birds. Never higher: what is dropped is gone."""
    needed = [
        np.floor(100 * threshold_for_recall(*trials, WANTED_RECALL)) / 100
        for trials in (window_trials(scored), clip_trials(scored))
        if trials.truth.sum() >= MIN_HELD_OUT_BIRDS
    ]
    return float(min(usual, max(MIN_THRESHOLD, min(needed, default=usual))))
