"""The CNN behind PCEN, from nothing or from an earlier one. It streams, is int8, and exports to C."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.cnn.training.examples import BandExamples
from aru.detectors.cnn.training.fitting import logits
from aru.detectors.cnn.training.network import Weights, restore
from aru.detectors.cnn.training.quantising import quantise
from aru.detectors.cnn.training.rehearsal import rehearsal_mixer
from aru.detectors.cnn.training.trainer import BATCH_SCENES, Trainer, scenes_for
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import PcenParameters
from aru.training.plan import Strategy
from aru.training.progress import counting
from aru.training.scenes import SceneMixer
from aru.training.stages import LearnablePcen


def train_cnn(
    mixer: SceneMixer, steps: int, seed: int, strategy: Strategy
) -> tuple[dict[str, NDArray[Any]], ModelFile]:
    """The arrays before pruning, and the finished model."""
    examples, rng = _prepare(mixer, steps, seed)
    pcen = LearnablePcen()
    trainer = Trainer(pcen, examples, rng, steps, strategy)
    full = trainer.at_full_width()
    unpruned = pcen.parameters().arrays() | full.arrays()
    pruned = trainer.pruned(full)
    return unpruned, quantise(pcen.parameters(), pruned, trainer.network_inputs(examples))


def fine_tune_cnn(base: ModelFile, mixer: SceneMixer, steps: int, seed: int, strategy: Strategy) -> ModelFile:
    examples, rng = _prepare(mixer, steps, seed)
    rehearsed, _ = _prepare(rehearsal_mixer(seed), steps, seed)
    pcen, earlier_pcen = (LearnablePcen(PcenParameters.from_arrays(base.arrays)) for _ in range(2))
    start = Weights.from_arrays(base.arrays)
    earlier = restore(start)
    earlier_logits = tf.function(lambda log_bands: logits(earlier_pcen, earlier, log_bands), autograph=False)

    def rehearsal() -> tuple[Floats, tf.Tensor]:
        log_bands, _ = rehearsed.batch(rng, BATCH_SCENES)
        return log_bands, earlier_logits(log_bands)

    trainer = Trainer(pcen, examples, rng, steps, strategy)
    tuned = trainer.fine_tuned(start, rehearsal)
    # The site alone may not span the range that each layer needs elsewhere.
    inputs = np.concatenate([trainer.network_inputs(each) for each in (examples, rehearsed)])
    return quantise(pcen.parameters(), tuned, inputs)


def _prepare(mixer: SceneMixer, steps: int, seed: int) -> tuple[BandExamples, Generator]:
    keras.utils.set_random_seed(seed)
    mixing, rng = np.random.default_rng(seed).spawn(2)
    count = scenes_for(steps)
    return BandExamples((mixer.scene(mixing) for _ in counting("Mixing scenes", count)), count), rng
