"""A model from a user's own labelled recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aru.detectors.loading import model_from
from aru.detectors.model import Model
from aru.detectors.model_file import ModelFile
from aru.errors import AruError
from aru.evaluation.metrics import threshold_for_recall
from aru.evaluation.printing import as_text
from aru.evaluation.scored import Scored, score_recordings
from aru.evaluation.summary import summarise
from aru.evaluation.trials import clip_trials, window_trials
from aru.labels.recording import BIRD, NO_BIRD, Recording
from aru.labels.splitting import hold_out
from aru.training.clips import Clip, load_clips
from aru.training.front_ends.movement import Movement
from aru.training.front_ends.options import WITH_LEARNED_FILTERBANK, Design, Name, Strategy
from aru.training.scenes import SceneMixer

WANTED_RECALL = 0.9
MIN_THRESHOLD = 0.2
# With fewer, one stray label would set the threshold.
MIN_HELD_OUT_BIRDS = 20
FOREST_SCENES, CNN_STEPS, FINE_TUNING_STEPS = 4000, 2000, 200


@dataclass(frozen=True)
class Plan:
    name: str
    kind: str
    # The CNN to fine-tune, if any.
    base: Model | None = None
    # Scenes for a forest, steps for a CNN.
    steps: int | None = None
    held_out_share: float = 0.2
    channel: int = 1
    seed: int = 0
    front_end: Design = field(default_factory=Design)


def train(recordings: Sequence[Recording], plan: Plan) -> ModelFile:
    """The card of the model holds its figures on the recordings that were held out."""
    rest, held_out = list(recordings), list[Recording]()
    if plan.held_out_share:
        rest, held_out = hold_out(recordings, plan.held_out_share, plan.seed)
    # Held-out recordings are read now as well, so that a bad one shows before the long part.
    load_clips(held_out, plan.channel)
    file = _fit(load_clips(rest, plan.channel), plan)

    scored = score_recordings(model_from(file), held_out, plan.channel)
    threshold = _threshold(scored, plan.base.file.threshold if plan.base else file.threshold)
    origin = f"Fine-tuned from {plan.base.file.name}" if plan.base else f"A new {plan.kind}, trained"
    card = [f"{origin} on {len(rest)} recordings with seed {plan.seed}. Threshold: {threshold:g}."]
    if scored:
        card.append(as_text(summarise(scored, threshold, WANTED_RECALL), plan.name, "held out"))
    else:
        card.append("No recording was held out, so judge it on others with `aru evaluate`.")
    if plan.front_end != Design():
        card.append(_front_end_text(plan.front_end, file))
    if plan.base:
        card.append(f"It inherits the credits and licences of {plan.base.file.name}.")
    return replace(file, name=plan.name, threshold=threshold, card="\n\n".join(card) + "\n")


def _fit(clips: list[Clip], plan: Plan) -> ModelFile:
    if not clips:
        raise AruError("The recordings are too short to train on. Give some of 0.1 s or more.")
    if not plan.base:
        for truth, what in ((BIRD, "a bird"), (NO_BIRD, "no bird")):
            if not any(truth in clip.truth for clip in clips):
                raise AruError(f"Nothing is labelled as {what}. Add some, or fine-tune with `--from cnn`.")
    if plan.kind == "forest":
        from aru.training.forest import train_forest

        return train_forest(SceneMixer(clips), plan.steps or FOREST_SCENES, plan.seed)

    # TensorFlow takes seconds to load, and a forest does without it.
    from aru.training.cnn.recipe import fine_tune_cnn, train_cnn
    from aru.training.cnn.waveform_recipe import train_waveform_cnn

    mixer, design = SceneMixer(clips), plan.front_end
    if plan.base:
        return fine_tune_cnn(
            plan.base.file, mixer, plan.steps or FINE_TUNING_STEPS, plan.seed, design.strategy
        )
    if design.name is Name.PCEN:
        return train_cnn(mixer, plan.steps or CNN_STEPS, plan.seed, design.strategy)[1]
    return train_waveform_cnn(mixer, design, plan.steps or CNN_STEPS, plan.seed)


def _front_end_text(design: Design, file: ModelFile) -> str:
    text = f"Its front end is {design.name}."
    if design.strategy != Strategy():
        manner = "in turns with" if design.strategy.alternates else "together with"
        text += f" It learned {manner} the network, at a rate factor of {design.strategy.rate_factor:g}."
    if design.name in WITH_LEARNED_FILTERBANK:
        text += f" Its filters had a {design.start} start.\n{Movement.from_arrays(file.arrays).as_text()}"
    return text


def _threshold(scored: Sequence[Scored], usual: float) -> float:
    """Lower than usual where that would lose birds, and never higher: what is dropped is gone."""
    needed = [
        np.floor(100 * threshold_for_recall(*trials, WANTED_RECALL)) / 100
        for trials in (window_trials(scored), clip_trials(scored))
        if trials.truth.sum() >= MIN_HELD_OUT_BIRDS
    ]
    return float(min(usual, max(MIN_THRESHOLD, min(needed, default=usual))))
