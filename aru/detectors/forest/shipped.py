"""The shipped forest."""

from numpy.random import Generator

from aru.detectors.forest.training import fit_forest, mixed_windows
from aru.detectors.model_file import ModelFile
from aru.training.scenes import SceneMixer
from aru.training.workshop import Arrays, Workshop

SCENES = 16_000


def rebuild(name: str, workshop: Workshop) -> ModelFile:
    def mixed(rng: Generator) -> Arrays:
        features, truth = mixed_windows(SceneMixer(workshop.clips()), workshop.scaled(SCENES), rng)
        return {"features": features, "truth": truth}

    windows = workshop.stage(f"{name}-windows", mixed)
    return fit_forest(windows["features"], windows["truth"], workshop.seed)
