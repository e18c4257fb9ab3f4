"""PCEN as a layer that learns all four parameters of each band. `aru.features.pcen` is its twin."""

from dataclasses import astuple

import numpy as np
import tensorflow as tf

from aru.cost.spectra import PCEN_MULTIPLY_ADDS
from aru.features.pcen import CEILING, PcenParameters
from aru.features.spectrogram import BANDS
from aru.training.front_ends.smoothing import opening_mean, smoothed
from aru.training.front_ends.stage import Stage

INITIAL = PcenParameters(*(np.full(BANDS, value, np.float32) for value in (0.03, 0.85, 1.0, 0.3)))
# Each parameter is a sigmoid's share of its limit, so no step can take it out of range.
_LIMITS = np.array([[0.25], [1.0], [10.0], [1.0]], np.float32)
# These few weights have much further to go than a kernel's, at the same learning rate.
_PACE = 4.0


class LearnablePcen(Stage):
    """From log band power, (scene, frame, band), to PCEN."""

    def __init__(self, start: PcenParameters = INITIAL, starts_low: bool = True) -> None:
        super().__init__()
        self._starts_low = starts_low
        shares = np.clip(np.array(astuple(start)) / _LIMITS, 1e-6, 1 - 1e-6)
        self.free = self.weight_from(np.log(shares / (1 - shares)) / _PACE, "pcen")

    def parameters(self) -> PcenParameters:
        return PcenParameters(*self._bounded().numpy())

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
