"""The CNN behind a front end of the thesis. With any but PCEN, both make one float ONNX network."""

import keras
import numpy as np
import tensorflow as tf

from aru.audio.resampling import Resampling
from aru.detectors.cnn.features import PCEN_FEATURES
from aru.detectors.cnn.training.designs import THESIS
from aru.detectors.cnn.training.examples import WaveformExamples, band_examples
from aru.detectors.cnn.training.fitting import TrainConfig
from aru.detectors.cnn.training.inputs import LearningFrontEnd
from aru.detectors.cnn.training.network import Weights, operations, restore
from aru.detectors.cnn.training.trainer import quantise, sample_inputs, scenes_for, train_pruned
from aru.model.feature_settings import FEATURE_SETTINGS, RESAMPLING
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BAND_HZ
from aru.studies.front_ends.front_end import FrontEnd
from aru.studies.front_ends.movement import Movement
from aru.studies.front_ends.options import WITH_LEARNED_FILTERBANK, FrontEndDesign
from aru.studies.waveform_cnn.scorer import KIND, NETWORK
from aru.training.front_end_layers import LearnablePcen
from aru.training.networks import as_onnx, counting
from aru.training.plan import Strategy
from aru.training.scenes import SceneMixer


def train_pcen_cnn(mixer: SceneMixer, strategy: Strategy, steps: int, seed: int) -> ModelFile:
    """PCEN alone has a streaming form, so this one is int8 and exports to C."""
    rng, count, pcen = np.random.default_rng(seed), scenes_for(steps), LearnablePcen()
    (examples,) = band_examples(
        [PCEN_FEATURES], (mixer.scene(rng) for _ in counting("Mixing scenes", count)), count
    )
    front_end, config = LearningFrontEnd(pcen), TrainConfig("Training", steps, strategy=strategy)
    weights = train_pruned(THESIS, front_end, examples, config, rng)
    return quantise(weights, sample_inputs(front_end, examples, rng), pcen.arrays())


def train_waveform_cnn(mixer: SceneMixer, design: FrontEndDesign, steps: int, seed: int) -> ModelFile:
    return train_on(mixed(mixer, scenes_for(steps), seed), design, steps, seed)


def mixed(mixer: SceneMixer, count: int, seed: int) -> WaveformExamples:
    rng = np.random.default_rng([seed, 1])
    return WaveformExamples((mixer.scene(rng) for _ in counting("Mixing scenes", count)), count)


def train_on(examples: WaveformExamples, design: FrontEndDesign, steps: int, seed: int) -> ModelFile:
    """Train one design. With one seed, every design sees the same batches."""
    keras.utils.set_random_seed(seed)
    front_end = FrontEnd(design.name, design.start, seed)
    before = front_end.filterbank.responses() if design.name in WITH_LEARNED_FILTERBANK else None
    config = TrainConfig("Training", steps, strategy=design.strategy)
    weights = train_pruned(THESIS, LearningFrontEnd(front_end), examples, config, np.random.default_rng(seed))
    movement = {} if before is None else Movement(before, front_end.filterbank.responses()).arrays()
    settings = {
        FEATURE_SETTINGS: {RESAMPLING: Resampling.SHORT.value},
        "front_end": design.name.value,
        "front_end_multiply_adds": PCEN_FEATURES.hop_frames * front_end.multiply_adds_per_frame(),
        "network_operations": operations(weights, streaming=True),
        "isolated_operations": operations(weights, streaming=False),
    }
    networks = {NETWORK: whole_network(front_end, weights)}
    return ModelFile("cnn", KIND, 0.5, BAND_HZ, settings=settings, arrays=movement, networks=networks)


def whole_network(front_end: FrontEnd, weights: Weights) -> bytes:
    network, to_inputs = restore(weights), LearningFrontEnd(front_end)

    def logits(samples: tf.Tensor) -> tf.Tensor:
        # The zeros complete the windows that the end of a stream cuts short.
        return network(
            tf.pad(to_inputs(samples), ((0, 0), (0, 2 * PCEN_FEATURES.hop_frames), (0, 0), (0, 0)))
        )

    return as_onnx(logits, tf.TensorSpec((1, None), name="samples"))
