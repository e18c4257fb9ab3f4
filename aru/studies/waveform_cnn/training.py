"""What `aru train --frontend` runs. TensorFlow takes seconds to load, so the labels are checked first."""

from dataclasses import replace
from functools import partial

from aru.detectors.cnn.training import STEPS
from aru.libraries import load_tensorflow
from aru.model.model_file import ModelFile
from aru.studies.front_ends.movement import Movement
from aru.studies.front_ends.options import WITH_LEARNED_FILTERBANK, FrontEndDesign, FrontEndName
from aru.training.custom import fit_and_validate
from aru.training.plan import Plan
from aru.training.scenes import SceneMixer


def train(plan: Plan, design: FrontEndDesign) -> ModelFile:
    return fit_and_validate(plan, partial(_fit, plan, design))


def _fit(plan: Plan, design: FrontEndDesign, mixer: SceneMixer) -> ModelFile:
    load_tensorflow()
    from aru.studies.waveform_cnn.recipe import train_pcen_cnn, train_waveform_cnn

    if design.name is FrontEndName.PCEN:
        file = train_pcen_cnn(mixer, design.strategy, plan.steps or STEPS, plan.seed)
    else:
        file = train_waveform_cnn(mixer, design, plan.steps or STEPS, plan.seed)
    card = design.strategy.as_text(design.name)
    if design.name in WITH_LEARNED_FILTERBANK:
        card += f" Its filters had a {design.start} start.\n{Movement.from_arrays(file.arrays).as_text()}"
    return replace(file, card=card)
