"""A user's CNN, from nothing or from an earlier one. It streams, is int8, and exports to C."""

from functools import partial

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.contrast import Contrast
from aru.detectors.cnn.features import PCEN_FEATURES, Features
from aru.detectors.cnn.training.examples import BandExamples, band_examples
from aru.detectors.cnn.training.fitting import logits
from aru.detectors.cnn.training.network import Architecture, Weights, restore
from aru.detectors.cnn.training.quantising import quantise
from aru.detectors.cnn.training.rehearsal import rehearsal_mixer
from aru.detectors.cnn.training.trainer import BATCH_SCENES, Trainer, scenes_for
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import PcenParameters
from aru.errors import AruError
from aru.training.plan import Strategy
from aru.training.progress import counting
from aru.training.scenes import SceneMixer
from aru.training.stages import LearnablePcen, Stage


class FixedContrast(Stage):
    """From log band power to `Contrast`, which has nothing to learn."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self._features = features
        self.channels = features.channels

    def call(self, log_bands: tf.Tensor) -> tf.Tensor:
        def contrast(logs: Floats) -> Floats:
            return Contrast(self._features.hop_frames).push_logs(logs)

        channels = tf.numpy_function(contrast, [log_bands], tf.float32, stateful=False)
        return tf.reshape(channels, (*log_bands.shape[:2], self._features.bands * self.channels))

    def arrays(self) -> dict[str, Floats]:
        return {}


def train_cnn(mixer: SceneMixer, steps: int, seed: int, strategy: Strategy) -> ModelFile:
    examples, rng = _prepare(PCEN_FEATURES, mixer, steps, seed)
    pcen = LearnablePcen()
    trainer = Trainer(pcen, examples, rng, steps, strategy)
    pruned = trainer.pruned(trainer.at_full_width())
    return quantise(pruned, trainer.network_inputs(examples), pcen.arrays())


def fine_tune_cnn(base: ModelFile, mixer: SceneMixer, steps: int, seed: int, strategy: Strategy) -> ModelFile:
    """The new model has no output for speech. With no speech to learn from, that one could not be trusted."""
    start = Weights.from_arrays(base.arrays, Architecture.of(base)).for_birds_only()
    features = start.architecture.features
    is_pcen = features.front_end == "pcen"
    if not is_pcen and strategy != Strategy():
        raise AruError(f"The front end of '{base.name}' does not learn. Leave out the front end's options.")
    examples, rng = _prepare(features, mixer, steps, seed)
    rehearsed, _ = _prepare(features, rehearsal_mixer(seed), steps, seed)
    front_end, earlier_front_end = (
        LearnablePcen(PcenParameters.from_arrays(base.arrays)) if is_pcen else FixedContrast(features)
        for _ in range(2)
    )
    earlier_logits = tf.function(
        partial(logits, earlier_front_end, restore(start), features=features), autograph=False
    )

    def rehearsal() -> tuple[Floats, tf.Tensor]:
        log_bands, _ = rehearsed.batch(rng, BATCH_SCENES)
        return log_bands, earlier_logits(log_bands)

    trainer = Trainer(front_end, examples, rng, steps, strategy, features)
    tuned = trainer.fine_tuned(start, rehearsal)
    # The site alone may not span the range that each layer needs elsewhere.
    inputs = np.concatenate([trainer.network_inputs(each) for each in (examples, rehearsed)])
    return quantise(tuned, inputs, front_end.arrays())


def _prepare(features: Features, mixer: SceneMixer, steps: int, seed: int) -> tuple[BandExamples, Generator]:
    keras.utils.set_random_seed(seed)
    mixing, rng = np.random.default_rng(seed).spawn(2)
    count = scenes_for(steps)
    scenes = (mixer.scene(mixing) for _ in counting("Mixing scenes", count))
    return band_examples([features], scenes, count)[0], rng
