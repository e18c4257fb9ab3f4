"""Train the CNN behind one front end and judge it, once: a results folder keeps each run that finished."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from aru.detectors.cnn.training.trainer import MAX_SCENES
from aru.evaluation.metrics import threshold_for_recall
from aru.evaluation.trials import window_trials
from aru.model.interface import Model
from aru.model.loading import model_from
from aru.model.model_file import ModelFile
from aru.studies.front_ends.options import FrontEndDesign
from aru.studies.waveform_cnn.recipe import mixed, train_on
from aru.training.corpus import split_recordings, training_clips
from aru.training.scenes import SceneMixer
from benchmarks.runs import kept, mean_and_spread
from tests.testbed.figures import figures_at, score_test_sets

STEPS = 500
# The runs of a seed share their scenes, so each can afford more of them than `aru train` mixes.
SCENES_PER_STEP = 16
# Noise is counted at the threshold that finds this share of the bird windows, so that models compare.
RECALL = 0.9
FIGURES = {"NIPS4B AUC": "nips4b_auc", "DCASE AUC": "dcase_auc", "Noise flagged": "noise_flagged"}


@dataclass(frozen=True)
class Runs:
    data: Path
    results: Path
    steps: int

    def run(self, design: FrontEndDesign, seed: int) -> ModelFile:
        """The model, with its figures among its settings."""
        turns = "alternating" if design.strategy.alternates else "joint"
        name = f"{design.name}_{design.start}_{turns}_x{design.strategy.rate_factor:g}_{self.steps}_{seed}"
        return kept(self.results / f"{name}.aru", lambda: self._judged(design, seed))

    def _judged(self, design: FrontEndDesign, seed: int) -> ModelFile:
        file = train_on(examples_for(self.data, self.steps, seed), design, self.steps, seed)
        return replace(
            file, name=design.name, settings={**file.settings, **figures_of(model_from(file), self.data)}
        )


def figures_of(model: Model, data: Path) -> dict[str, float]:
    sets = score_test_sets(model, data)
    figures = figures_at(sets, threshold_for_recall(*window_trials(sets.nips4b), RECALL))
    return {key: getattr(figures, key) for key in FIGURES.values()}


def figure_cells(files: list[ModelFile]) -> list[str]:
    return [mean_and_spread([file.settings[key] for file in files]) for key in FIGURES.values()]


@lru_cache(maxsize=1)
def examples_for(data: Path, steps: int, seed: int):
    return mixed(_mixer(data), min(steps * SCENES_PER_STEP, MAX_SCENES), seed)


@cache
def _mixer(data: Path) -> SceneMixer:
    return SceneMixer(training_clips(split_recordings(data)[0]))
