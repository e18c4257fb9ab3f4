"""From sounds to an encoder's model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from aru.detectors.protonet.thesis.encoder import SETTINGS
from aru.detectors.protonet.training.recipe import encoder_file
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES
from aru.detectors.protonet.training.sounds import Sound
from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording
from aru.model.model_file import ModelFile
from aru.model.pcen import PcenParameters
from aru.model.spectrogram import BANDS
from aru.studies.thesis_protonet.episodes import EXAMPLES, LEAD_FRAMES, WAYS, ThesisEpisodeMaker
from aru.training.front_end_layers import LearnablePcen
from aru.training.networks import counting

# Channels, kernel in (frames, bands), and stride over bands.
_BLOCKS = ((16, (3, 5), 2), (24, (3, 3), 2), (24, (3, 3), 1), (24, (5, 1), 1))
_CHANNELS = 16


# Squared distances between unit vectors are at most 4, too little for a softmax.
_SHARPNESS = 7.0
_MARGIN = 0.3
_TINY = 1e-6


def encoder() -> keras.Model:
    """From (1, frame, band, 1) to (1, frame, band group, channel), less the context at each end."""
    layers = [keras.Input((None, BANDS, 1))]
    for channels, kernel, stride in _BLOCKS:
        layers += [
            keras.layers.ZeroPadding2D((0, kernel[1] // 2)),
            keras.layers.Conv2D(channels, kernel, (1, stride), use_bias=False),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.ReLU(),
        ]
    return keras.Sequential([*layers, keras.layers.Conv2D(_CHANNELS, 1)])


def episode_loss(segments: tf.Tensor, mistimed: tf.Tensor, triplet: bool) -> tf.Tensor:
    """Both are (example, part, band group, channel), class by class."""
    by_class = tf.reshape(segments, (-1, EXAMPLES, *segments.shape[1:]))
    prototypes = tf.reduce_mean(by_class, axis=1)
    own_prototypes = (EXAMPLES * tf.repeat(prototypes, EXAMPLES, axis=0) - segments) / (EXAMPLES - 1)
    to_own = distances(segments, own_prototypes, "q")
    is_own = tf.repeat(tf.eye(prototypes.shape[0]), EXAMPLES, axis=0)
    to_others = distances(segments, prototypes, "k") + 100 * is_own
    loss = _SHARPNESS * to_own + tf.reduce_logsumexp(
        -_SHARPNESS * tf.concat([to_own[:, None], to_others], axis=1), axis=1
    )
    if not triplet:
        return tf.reduce_mean(loss)
    # Semi-hard mining: the nearest prototype that is further away than the query's own.
    semi_hard = tf.reduce_min(tf.where(to_others > to_own[:, None], to_others, 100), axis=1)
    # A mistimed call is a negative too, which is what sharpens onsets.
    timing = tf.nn.relu(to_own - distances(mistimed, own_prototypes, "q") + _MARGIN)[: WAYS * EXAMPLES]
    return tf.reduce_mean(loss + tf.nn.relu(to_own - semi_hard + _MARGIN)) + 2 * tf.reduce_mean(timing)


def distances(queries: tf.Tensor, prototypes: tf.Tensor, axis: str) -> tf.Tensor:
    """With the axis "q", to each query's one prototype; with "k", to all."""
    result = "q" if axis == "q" else "qk"
    strength = tf.sqrt(tf.reduce_sum(prototypes[:, 1:-1] ** 2, axis=(1, 3)) + _TINY)
    weights = strength / tf.reduce_max(strength, axis=1, keepdims=True)
    weighted = prototypes * weights[:, None, :, None]
    weighted *= tf.math.rsqrt(tf.reduce_sum(weighted * prototypes, axis=(1, 2, 3), keepdims=True) + _TINY)
    products = tf.einsum(f"qpgc,{axis}pgc->{result}", queries, weighted)
    squares = tf.einsum(f"qg,{axis}g->{result}", tf.reduce_sum(queries**2, axis=(1, 3)), weights)
    return 2 - 2 * products * tf.math.rsqrt(squares + _TINY)


FOLDERS = ("nips4b", "birds", "esc50")
_LEARNING_RATE = 6e-3
# Slower than the CNN's, or PCEN would take a long call for the background.
_PCEN_START = (0.012, 0.9, 1.0, 0.2)
# No gain control per band, and a root so small that it is nearly a logarithm.
_WITHOUT_PCEN = (0.012, 0.0, 0.01, 0.05)
# Brings a log spectrogram to the range of PCEN.
_LOG_SCALE = 0.15


@dataclass(frozen=True)
class RecipeOptions:
    pcen: bool = True
    augmentation: bool = True
    triplet_loss: bool = True
    background_class: bool = True


def thesis_recordings(data: Path) -> list[LabelledRecording]:
    recordings = read_labelled([data / folder for folder in FOLDERS], split="train")
    return [
        recording
        for recording in recordings
        if not UNSEEN_CLASSES & {event.label for event in recording.events or ()}
    ]


def train_encoder(
    sounds: Sequence[Sound],
    episodes: int,
    seed: int,
    ingredients: RecipeOptions | None = None,
    filterbank: keras.Layer | None = None,
) -> ModelFile:
    """A `filterbank` turns the sounds' frames into log band power, and learns too, in place."""
    uses = ingredients or RecipeOptions()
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
            pooled = (tf.einsum("qpt,qtgc->qpgc", weights, frames) for weights in (pooling, mistimed_pooling))
            loss = episode_loss(next(pooled), next(pooled), uses.triplet_loss)
        optimiser.apply(tape.gradient(loss, weights), weights)

    compiled_step = tf.function(step, autograph=False)
    for _ in counting("Training on episodes", episodes):
        compiled_step(*maker.episode(rng))
    return replace(
        encoder_file("protonet-thesis", network, network, SETTINGS), arrays=pcen.parameters().arrays()
    )


def _with_log_views(views: tf.Tensor, log_bands: tf.Tensor) -> tf.Tensor:
    """Half of the background class is seen as a log spectrogram, which keeps the noise that PCEN whitens."""
    half = EXAMPLES // 2
    logs = log_bands[-half:] - tf.reduce_mean(log_bands[-half:], axis=(1, 2), keepdims=True)
    return tf.concat([views[:-half], _LOG_SCALE * logs], axis=0)
