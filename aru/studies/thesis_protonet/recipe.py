"""From sounds to an encoder's model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from aru.detectors.feature_settings import FEATURE_SETTINGS
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import PcenParameters
from aru.detectors.protonet.encoder import ENCODER_KIND, NETWORK
from aru.detectors.protonet.thesis.encoder import SETTINGS
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES
from aru.detectors.protonet.training.sounds import Sound
from aru.detectors.spectrogram import BAND_HZ, BANDS
from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording
from aru.studies.thesis_protonet.episodes import EXAMPLES, LEAD_FRAMES, ThesisEpisodeMaker
from aru.studies.thesis_protonet.network import encoder, episode_loss, operations_per_frame
from aru.training.front_end_layers import LearnablePcen
from aru.training.onnx_export import as_onnx
from aru.training.progress import counting

FOLDERS = ("nips4b", "birds", "esc50")
_LEARNING_RATE = 6e-3
# Slower than the CNN's, or PCEN would take a long call for the background.
_PCEN_START = (0.012, 0.9, 1.0, 0.2)
# No gain control per band, and a root so small that it is nearly a logarithm.
_WITHOUT_PCEN = (0.012, 0.0, 0.01, 0.05)
# Brings a log spectrogram to the range of PCEN.
_LOG_SCALE = 0.15


@dataclass(frozen=True)
class Ingredients:
    pcen: bool = True
    augmentation: bool = True
    triplet_loss: bool = True
    background_class: bool = True


def thesis_recordings(data: Path) -> list[LabelledRecording]:
    recordings = read_labelled([data / folder for folder in FOLDERS], split="train")
    return [each for each in recordings if not UNSEEN_CLASSES & {event.label for event in each.events or ()}]


def train_encoder(
    sounds: Sequence[Sound],
    episodes: int,
    seed: int,
    ingredients: Ingredients | None = None,
    filterbank: keras.Layer | None = None,
) -> ModelFile:
    """A `filterbank` turns the sounds' frames into log band power, and learns too, in place."""
    uses = ingredients or Ingredients()
    keras.utils.set_random_seed(seed)
    rng, maker = (
        np.random.default_rng(seed),
        ThesisEpisodeMaker(sounds, uses.augmentation, uses.background_class),
    )
    start = _PCEN_START if uses.pcen else _WITHOUT_PCEN
    pcen = LearnablePcen(
        PcenParameters(*(np.full(BANDS, value, np.float32) for value in start)), starts_low=False
    )
    network = encoder()
    weights = network.trainable_weights + (pcen.trainable_weights if uses.pcen else [])
    weights += filterbank.trainable_weights if filterbank else []
    optimiser = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, episodes))
    optimiser.build(weights)

    def step(bands: tf.Tensor, pooling: tf.Tensor, mistimed_pooling: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            log_bands = filterbank(bands) if filterbank else tf.math.log(bands + 1e-20)
            views = pcen(log_bands)
            if uses.background_class:
                views = _with_log_views(views, log_bands)
            frames = network(views[:, LEAD_FRAMES:, :, None], training=True)
            pooled = (tf.einsum("qpt,qtgc->qpgc", each, frames) for each in (pooling, mistimed_pooling))
            loss = episode_loss(next(pooled), next(pooled), uses.triplet_loss)
        optimiser.apply(tape.gradient(loss, weights), weights)

    compiled_step = tf.function(step, autograph=False)
    for _ in counting("Training on episodes", episodes):
        compiled_step(*maker.episode(rng))
    return ModelFile(
        name="protonet-thesis",
        kind=ENCODER_KIND,
        threshold=0.5,
        band_hz=BAND_HZ,
        settings={"operations_per_frame": operations_per_frame(network), FEATURE_SETTINGS: SETTINGS},
        arrays=pcen.parameters().arrays(),
        networks={NETWORK: as_onnx(network, tf.TensorSpec((1, None, BANDS, 1), name="pcen"))},
    )


def _with_log_views(views: tf.Tensor, log_bands: tf.Tensor) -> tf.Tensor:
    """Half of the background class is seen as a log spectrogram, which keeps the noise that PCEN whitens."""
    half = EXAMPLES // 2
    logs = log_bands[-half:] - tf.reduce_mean(log_bands[-half:], axis=(1, 2), keepdims=True)
    return tf.concat([views[:-half], _LOG_SCALE * logs], axis=0)
