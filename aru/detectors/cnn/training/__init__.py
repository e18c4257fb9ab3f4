"""Train or fine-tune the CNN. TensorFlow takes seconds to load, so the labels are checked first."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from aru.detectors.model_file import ModelFile
from aru.libraries import load_tensorflow
from aru.training.custom import fit_and_validate
from aru.training.plan import Plan, Strategy
from aru.training.scenes import SceneMixer

STEPS, FINE_TUNING_STEPS = 2000, 300


def train(plan: Plan) -> ModelFile:
    if not plan.base:
        return fit_and_validate(plan, partial(_fit, plan))
    tuner = cache(partial(_fine_tuner, plan.base.file, plan.steps or FINE_TUNING_STEPS, plan.seed))
    return fit_and_validate(plan, lambda mixer: tuner()(mixer))


def _fit(plan: Plan, mixer: SceneMixer) -> ModelFile:
    load_tensorflow()
    from aru.detectors.cnn.training.trainer import train_cnn

    file = train_cnn(mixer, plan.steps or STEPS, plan.seed, plan.strategy)
    return file if plan.strategy == Strategy() else replace(file, card=plan.strategy.as_text("pcen"))


def _fine_tuner(base: ModelFile, steps: int, seed: int) -> Callable[[SceneMixer], ModelFile]:
    load_tensorflow()
    from aru.detectors.cnn.training.fine_tuning import FineTuner

    return FineTuner(base, steps, seed).tuned
