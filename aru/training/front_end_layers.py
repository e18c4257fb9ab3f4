"""The layers of a front end that learns. `aru.model.pcen` is the twin of `LearnablePcen`."""

from dataclasses import astuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from aru.audio.windows import Floats
from aru.model.operations import PCEN_MULTIPLY_ADDS
from aru.model.pcen import CEILING, PcenParameters
from aru.model.spectrogram import BANDS

INITIAL = PcenParameters(*(np.full(BANDS, value, np.float32) for value in (0.03, 0.85, 1.0, 0.3)))
# Each parameter is a sigmoid's share of its limit, so no step can take it out of range.
_LIMITS = np.array([[0.25], [1.0], [10.0], [1.0]], np.float32)
# These few weights have much further to go than a kernel's, at the same learning rate.
_PACE = 4.0
# A running mean starts from the mean of this many frames: half a second of a scene.
_OPENING_FRAMES = 40


class FrontEndLayer(keras.layers.Layer):  # type: ignore[misc]
    """Gives (scene, frame, feature). A filterbank takes (scene, sample); the rest take the stage before."""

    # Features for each band.
    channels = 1

    def __init__(self) -> None:
        super().__init__()
        # No weight depends on the input, so Keras need not make a trial call.
        self.built = True

    def multiply_adds_per_frame(self) -> int:
        """Its cost in a stream that computes each frame once."""
        raise NotImplementedError

    def weight_from(
        self, start: ArrayLike, name: str, within: ArrayLike = (-np.inf, np.inf)
    ) -> keras.Variable:
        """A new weight with this starting value, which an optimiser keeps `within` limits after each step."""
        value, (low, high) = np.asarray(start, np.float32), np.asarray(within, np.float32)
        return self.add_weight(
            value.shape,
            lambda shape, dtype: value,
            name=name,
            constraint=lambda moved: keras.ops.clip(moved, low, high),
        )


class LearnablePcen(FrontEndLayer):
    """From log band power, (scene, frame, band), to PCEN."""

    def __init__(self, start: PcenParameters = INITIAL, starts_low: bool = True) -> None:
        super().__init__()
        self._starts_low = starts_low
        shares = np.clip(np.array(astuple(start)) / _LIMITS, 1e-6, 1 - 1e-6)
        self.free = self.weight_from(np.log(shares / (1 - shares)) / _PACE, "pcen")

    def parameters(self) -> PcenParameters:
        return PcenParameters(*self._bounded().numpy())

    def arrays(self) -> dict[str, Floats]:
        return self.parameters().arrays()

    def call(self, log_bands: tf.Tensor) -> tf.Tensor:
        smoothing, alpha, delta, root = tf.unstack(self._bounded())
        # PCEN ignores gain, and float32 gradients need values near 1.
        log_bands -= tf.reduce_mean(log_bands, axis=(1, 2), keepdims=True)
        bands = tf.exp(log_bands)
        start = tf.exp(opening_mean(log_bands)) if self._starts_low else opening_mean(bands)
        log_smoothed = tf.math.log(smoothed(bands, smoothing, start))
        log_level = tf.reduce_mean(log_smoothed, axis=2, keepdims=True)
        gained = tf.exp(log_bands + alpha * (log_level - log_smoothed) - log_level)
        return tf.minimum(tf.exp(root * tf.math.log(gained + delta)) - delta**root, CEILING)

    def multiply_adds_per_frame(self) -> int:
        return BANDS * PCEN_MULTIPLY_ADDS

    def _bounded(self) -> tf.Tensor:
        return _LIMITS * tf.sigmoid(_PACE * self.free)


def smoothed(values: tf.Tensor, smoothing: tf.Tensor | float, start: tf.Tensor) -> tf.Tensor:
    """The running mean of equation 5.20, in closed form. Double precision holds scenes of up to 25 s."""
    values, smoothing, start = (tf.cast(tensor, tf.float64) for tensor in (values, smoothing, start))
    frames = tf.cast(tf.range(1, tf.shape(values)[1] + 1), tf.float64)[:, None]
    log_decay = frames * tf.math.log(1 - smoothing)
    taken_in = tf.cumsum(values * (smoothing * tf.exp(-log_decay)), axis=1)
    return tf.cast(tf.exp(log_decay) * (start + taken_in), tf.float32)


def opening_mean(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(values[:, :_OPENING_FRAMES], axis=1, keepdims=True)
