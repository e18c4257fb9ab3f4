"""Fine-tune every weight of a CNN, for one species or for a site, while it rehearses what it knew."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.training.examples import BandExamples, band_examples, joined
from aru.detectors.cnn.training.fitting import TrainConfig, fit
from aru.detectors.cnn.training.network import Weights
from aru.detectors.cnn.training.rehearsal import Rehearsal, overlaid
from aru.detectors.cnn.training.trainer import quantise, sample_inputs
from aru.labels.recording import BIRD, NO_BIRD, UNSURE
from aru.model.loading import model_from
from aru.model.model_file import ModelFile
from aru.training.clips import NO_SPEECH, SPEECH, TrainingClip
from aru.training.relabelling import is_unlocated, with_calls_located
from aru.training.scenes import SceneMixer, span_truth
from aru.training.songs import song_scenes
from aru.training.stage_cache import side_by_side

Fold = Sequence[TrainingClip]

# For each step: scenes of the user's recordings, and more in which one of the bank's is heard over those.
SCENES_PER_STEP, OVERLAYS_PER_STEP = 3.0, 2.0
# A longer training uses each scene more often.
MAX_MIXING_STEPS = 2_000
# The first look, for calls in clips that are labelled as a whole, takes this share of the steps.
LOCATING_SHARE = 0.25
MAX_SHIFT_BANDS = 1

log = logging.getLogger(__name__)


class Goal(NamedTuple):
    """What a model is fine-tuned for."""

    is_target: bool
    config: TrainConfig
    # For each step, more scenes to rehearse: synthetic songs, and two of the bank's at a time.
    songs_per_step: float = 0
    pairs_per_step: float = 0

    def in_steps(self, steps: int | None) -> "Goal":
        return self._replace(config=replace(self.config, steps=steps or self.config.steps))


TARGET = Goal(True, TrainConfig("Fine-tuning", 800))
# At a site, every bird must still be kept, so the old scores weigh far more.
SITE = Goal(
    False,
    TrainConfig("Fine-tuning", 400, 1e-3, teacher_weight=32.0, forgetting_weight=2.0),
    songs_per_step=4,
    pairs_per_step=3,
)


class FineTuning:
    """A model that has learned from all the folds, and for each fold a trial that has not heard it."""

    def __init__(self, base: ModelFile, folds: Sequence[Fold], goal: Goal, seed: int) -> None:
        self._base, self._goal, self._seed, steps = base, goal, seed, goal.config.steps
        self._rehearsal = Rehearsal(base, bank_birds=NO_BIRD if goal.is_target else BIRD)
        bank = self._rehearsal.bank
        self._bank = self._rehearsal.taught(bank) if goal.is_target else self._birds_to_keep(bank)
        if any(is_unlocated(clip) for fold in folds for clip in fold):
            folds = self._with_calls_located(folds, max(1, round(steps * LOCATING_SHARE)))
        self._parts = self._examples(folds, steps)
        self._inputs = self._sample_inputs([*self._parts, self._bank])

        def trained(held_out: int | None) -> Weights:
            job = "Fine-tuning" if held_out is None else f"Trial {held_out + 1} of {len(folds)}"
            parts = [part for index, part in enumerate(self._parts) if index != held_out]
            if goal.is_target and held_out is None and len(folds) > 1:
                # A target has few calls, so each is mixed with every fold's backgrounds, not only its own.
                parts = self._examples([[clip for fold in folds for clip in fold]], steps)
            return self._fitted(parts, job, steps)

        self._weights, *trials = side_by_side(trained, [None, *range(len(folds) if len(folds) > 1 else 0)])
        self.trials = [model_from(self._file(weights, self._inputs)) for weights in trials]

    def file(self, logit_shift: float = 0) -> ModelFile:
        """The model, with this added to its first output."""
        return self._file(_shifted(self._weights, logit_shift), self._inputs)

    def _birds_to_keep(self, bank: BandExamples) -> BandExamples:
        goal, rng, steps = self._goal, self._rng(3), min(self._goal.config.steps, MAX_MIXING_STEPS)
        count = round(steps * goal.songs_per_step)
        (songs,) = band_examples([bank.features], song_scenes(rng, count), count)
        scenes = joined([bank, songs, overlaid(bank, bank, round(steps * goal.pairs_per_step), rng)])
        # These scenes are learned by distillation alone, since labels would pull away from the old scores.
        scenes.truth[:] = UNSURE
        return self._rehearsal.taught(scenes, birds_too=True)

    def _with_calls_located(self, folds: Sequence[Fold], steps: int) -> list[Fold]:
        """A clip's most prominent sound may be another bird, or the very noise that is to be passed over.

        A short training on that guess is enough to tell what the marked clips share and the others lack.
        """
        parts = self._examples(folds, 2 * steps)
        weights = self._fitted(parts, "Finding the calls in the clips", steps)
        model = model_from(self._file(weights, self._sample_inputs(parts)))
        return [
            [with_calls_located(clip, model) if is_unlocated(clip) else clip for clip in fold]
            for fold in folds
        ]

    def _examples(self, folds: Sequence[Fold], steps: int) -> list[BandExamples]:
        """Each fold's scenes are of its own recordings alone, so that a trial can leave them out."""
        scale = min(steps, MAX_MIXING_STEPS) / len(folds)
        count, overlays = (
            max(2, round(scale * per_step)) for per_step in (SCENES_PER_STEP, OVERLAYS_PER_STEP)
        )
        log.info("Mixing %d scenes", len(folds) * (count + overlays))

        def mixed(index: int) -> BandExamples:
            mixer, rng = SceneMixer(folds[index], is_faithful=True), self._rng(1, index)
            (own,) = band_examples([self._bank.features], (mixer.scene(rng) for _ in range(count)), count)
            examples = self._rehearsal.around(own, overlays, rng)
            if self._goal.is_target:
                return _with_target_unmuted(examples)
            examples.truth[:, 1] = UNSURE
            return examples

        return side_by_side(mixed, range(len(folds)))

    def _fitted(self, parts: Sequence[BandExamples], job: str, steps: int) -> Weights:
        examples = replace(joined([*parts, self._bank]), max_shift_bands=MAX_SHIFT_BANDS)
        config = replace(self._goal.config, job=job, steps=steps)
        return fit(self._rehearsal.front_end, self._rehearsal.weights, examples, config, self._rng(2))

    def _sample_inputs(self, parts: Sequence[BandExamples]) -> Floats:
        return sample_inputs(self._rehearsal.front_end, joined(parts), self._rng(0))

    def _file(self, weights: Weights, inputs: Floats) -> ModelFile:
        file = quantise(weights, inputs, self._base.arrays)
        return replace(
            file, threshold=self._base.threshold, settings={**self._base.settings, **file.settings}
        )

    def _rng(self, *purpose: int) -> Generator:
        return np.random.default_rng([self._seed, *purpose])


def _shifted(weights: Weights, logit_shift: float) -> Weights:
    *biases, last = weights.biases
    return replace(weights, biases=[*biases, last + np.float32(logit_shift) * (np.arange(len(last)) == 0)])


def _with_target_unmuted(examples: BandExamples) -> BandExamples:
    """The base model may take a gibbon or an owl for speech, which would mute what the user came for."""
    assert examples.teacher_logits is not None
    truth, logits = examples.truth.copy(), examples.teacher_logits.copy()
    is_wordless = ~(truth[:, 1] == SPEECH).any(axis=1, keepdims=True)
    truth[:, 1][(truth[:, 0] == BIRD) & is_wordless] = NO_SPEECH
    has_target = (span_truth(truth[:, 0]) == BIRD) & is_wordless
    logits[has_target, 1:] = np.minimum(logits[has_target, 1:], 0)
    return replace(examples, truth=truth, teacher_logits=logits)
