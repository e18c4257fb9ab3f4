"""The fixed compressions. The thesis normalises each file; a stream can only follow its own level."""

import tensorflow as tf

from aru.detectors.operations import LOGARITHM
from aru.detectors.spectrogram import BANDS, LEAKAGE_SHARE, SILENT_POWER
from aru.training.front_end_layers import FrontEndLayer, opening_mean, smoothed

# About a second.
LEVEL_SMOOTHING = 1 / 80
# Brings a log spectrogram to the range of PCEN.
LOG_SCALE = 0.3


class RelativePower(FrontEndLayer):
    """No compression: power over the running mean of all bands."""

    def call(self, bands: tf.Tensor) -> tf.Tensor:
        return bands / (_level(bands) + SILENT_POWER)

    def multiply_adds_per_frame(self) -> int:
        return BANDS


class Logarithm(FrontEndLayer):
    """Log power, with the floor that `aru.detectors.spectrogram.band_power` has."""

    def __init__(self, silent_power: float = SILENT_POWER) -> None:
        super().__init__()
        self._silent_power = silent_power

    def call(self, bands: tf.Tensor) -> tf.Tensor:
        leakage = LEAKAGE_SHARE * tf.reduce_mean(bands, axis=2, keepdims=True)
        return tf.math.log(bands + (leakage + self._silent_power))

    def multiply_adds_per_frame(self) -> int:
        return BANDS * LOGARITHM


class CentredLog(FrontEndLayer):
    """Log power less the running mean of all bands."""

    def call(self, log_bands: tf.Tensor) -> tf.Tensor:
        return LOG_SCALE * (log_bands - _level(log_bands))

    def multiply_adds_per_frame(self) -> int:
        return BANDS


def _level(bands: tf.Tensor) -> tf.Tensor:
    means = tf.reduce_mean(bands, axis=2, keepdims=True)
    return smoothed(means, LEVEL_SMOOTHING, opening_mean(means))
