"""Train, prune and quantise the CNN. TensorFlow takes seconds to load, so the labels are checked first."""

from dataclasses import replace
from functools import partial

from aru.detectors.model_file import ModelFile
from aru.training.custom import fit_and_validate
from aru.training.plan import Plan, Strategy
from aru.training.scenes import SceneMixer

STEPS, FINE_TUNING_STEPS = 2000, 200


def train(plan: Plan) -> ModelFile:
    return fit_and_validate(plan, partial(_fit, plan))


def _fit(plan: Plan, mixer: SceneMixer) -> ModelFile:
    from aru.detectors.cnn.training.recipe import fine_tune_cnn, train_cnn

    if plan.base:
        file = fine_tune_cnn(plan.base.file, mixer, plan.steps or FINE_TUNING_STEPS, plan.seed, plan.strategy)
    else:
        file = train_cnn(mixer, plan.steps or STEPS, plan.seed, plan.strategy)
    return file if plan.strategy == Strategy() else replace(file, card=plan.strategy.as_text("pcen"))
