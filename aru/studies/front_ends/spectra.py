"""The layers that work on spectra: where a bank's filters lie (thesis 5.4.1), the fixed banks and
compressions, and spectro-temporal Gabor filters.

The thesis normalises each file, and a stream can only normalise what it has heard.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.evaluation.metrics import Doubles
from aru.model.operations import LOGARITHM, frame_multiply_adds
from aru.model.spectrogram import (
    BAND_EDGE_BINS,
    BAND_HZ,
    BANDS,
    BIN_FREQUENCIES_HZ,
    FFT_SAMPLES,
    LEAKAGE_SHARE,
    SILENT_POWER,
)
from aru.studies.front_ends.filterbanks import gaussian
from aru.studies.front_ends.options import FilterSpacing
from aru.training.front_end_layers import FrontEndLayer, opening_mean, smoothed

_BINS = np.arange(len(BIN_FREQUENCIES_HZ))[:, None]
EVEN_EDGE_BINS = BAND_EDGE_BINS[0] + 5 * np.arange(BANDS + 1)

_Conversion = Callable[[Doubles], Doubles]
# From hertz to each scale, and back. The Bark scale is Traunmüller's.
_SCALES: dict[FilterSpacing, tuple[_Conversion, _Conversion]] = {
    FilterSpacing.LINEAR: (lambda hz: hz, lambda hz: hz),
    FilterSpacing.MEL: (lambda hz: 1127 * np.log1p(hz / 700), lambda mel: 700 * np.expm1(mel / 1127)),
    FilterSpacing.BARK: (
        lambda hz: 26.81 * hz / (1960 + hz) - 0.53,
        lambda z: 1960 * (z + 0.53) / (26.28 - z),
    ),
}


def corners_hz(scale: FilterSpacing) -> Doubles:
    """The corners of triangles evenly spaced on a scale.

    Each peaks at one corner and ends at those on either side.
    """
    to_scale, to_hz = _SCALES[scale]
    low, high = to_scale(np.array(BAND_HZ))
    return to_hz(np.linspace(low, high, BANDS + 2))


def centres_and_widths_hz(start: FilterSpacing, rng: Generator) -> tuple[Doubles, Doubles]:
    """Where the filters start.

    A width is measured at half power. A random filter reaches halfway to its further neighbour.
    """
    if start is FilterSpacing.RANDOM:
        corners = np.sort([*BAND_HZ, *rng.uniform(*BAND_HZ, BANDS)])
        gaps = np.diff(corners)
        return corners[1:-1], np.maximum(gaps[:-1], gaps[1:])
    corners = corners_hz(start)
    return corners[1:-1], (corners[2:] - corners[:-2]) / 2


def rectangles(edge_bins: np.ndarray) -> Doubles:
    """(bin, band): the mean of the bins from each edge up to the next."""
    return np.asarray(((edge_bins[:-1] <= _BINS) & (edge_bins[1:] > _BINS)) / np.diff(edge_bins))


def mel_triangles() -> Doubles:
    corners = np.lib.stride_tricks.sliding_window_view(corners_hz(FilterSpacing.MEL), 3)
    return np.column_stack([np.interp(BIN_FREQUENCIES_HZ, corner, [0, 1, 0]) for corner in corners])


class Spectra(FrontEndLayer):
    """Equation 5.5, on the frames of `aru.detectors.cnn.features`."""

    def __init__(self, bands_of_bins: Doubles) -> None:
        super().__init__()
        self._bands_of_bins = bands_of_bins.astype(np.float32)
        # The transform as a convolution, which ONNX can hold.
        waves = np.fft.rfft(np.diag(PCEN_FEATURES.framing.taper), FFT_SAMPLES)
        self._waves = np.hstack([waves.real, waves.imag]).astype(np.float32)

    def call(self, samples: tf.Tensor) -> tf.Tensor:
        steps = tf.reshape(samples, (tf.shape(samples)[0], -1, PCEN_FEATURES.framing.step_samples))
        waves = self._waves.reshape(-1, PCEN_FEATURES.framing.step_samples, self._waves.shape[1])
        real, imaginary = tf.split(tf.square(tf.nn.conv1d(steps, waves, 1, "VALID")), 2, axis=2)
        return (real + imaginary) @ self._bands_of_bins

    def multiply_adds_per_frame(self) -> int:
        """By FFT. A rectangle takes one product, and a triangle one for each of its bins."""
        weights = sum(len(set(band) - {0}) for band in self._bands_of_bins.T)
        return frame_multiply_adds(PCEN_FEATURES.framing) - BANDS + weights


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
    """Log power, with the floor that `aru.model.spectrogram.band_power` has."""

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


# The thesis has 64, for a far wider network.
FILTERS = 8
# 1.1 s by 9 bands.
REACH_FRAMES, REACH_BANDS = 44, 4
# The range of the envelopes' widths at the start, in frames and in bands.
_LEAST_SIGMAS, _MOST_SIGMAS = np.array([[1], [0.5]]), np.array([[12], [2]])
# No filter starts with more of a cycle than this in one deviation of its envelope.
_MAX_CYCLES_PER_SIGMA = 0.25


class Strf(FrontEndLayer):
    """For each band, the real parts of equation 5.11 and then the imaginary."""

    channels = 2 * FILTERS

    def __init__(self, rng: Generator) -> None:
        super().__init__()
        sigmas = np.exp(rng.uniform(np.log(_LEAST_SIGMAS), np.log(_MOST_SIGMAS), (2, FILTERS)))
        over_time, over_bands = rng.uniform(-1, 1, (2, FILTERS)) * _MAX_CYCLES_PER_SIGMA / sigmas
        self.log_frequencies = self.weight_from(np.log(np.hypot(over_time, over_bands)), "log_frequencies")
        self.orientations = self.weight_from(np.arctan2(over_bands, over_time), "orientations")
        self.log_sigmas = self.weight_from(np.log(sigmas), "log_sigmas", np.log([0.4, REACH_FRAMES]))

    def call(self, spectrogram: tf.Tensor) -> tf.Tensor:
        # A Gabor function is one of time multiplied by one of frequency, so each axis is filtered in turn.
        cycles, sigmas = tf.exp(self.log_frequencies), tf.exp(self.log_sigmas)
        over_time = _gabor(REACH_FRAMES, cycles * tf.cos(self.orientations), sigmas[0])
        cosine, sine = tf.split(_gabor(REACH_BANDS, cycles * tf.sin(self.orientations), sigmas[1]), 2, axis=1)
        cosine, sine = tf.linalg.diag(cosine), tf.linalg.diag(sine)
        over_bands = tf.concat([tf.concat([cosine, sine], 2), tf.concat([-sine, cosine], 2)], 1)
        timed = tf.nn.conv2d(spectrogram[..., None], over_time[:, None, None], 1, "SAME")
        filtered = tf.nn.conv2d(timed, over_bands[None], 1, "SAME")
        return tf.reshape(filtered, (tf.shape(filtered)[0], -1, BANDS * self.channels))

    def multiply_adds_per_frame(self) -> int:
        return BANDS * FILTERS * (2 * (2 * REACH_FRAMES + 1) + 4 * (2 * REACH_BANDS + 1))


def _gabor(reach: int, cycles: tf.Tensor, sigmas: tf.Tensor) -> tf.Tensor:
    """(tap, real parts and then imaginary). It runs backwards, since TensorFlow correlates."""
    offsets = tf.range(reach, -reach - 1, -1, dtype=tf.float32)[:, None]
    phases, envelope = 2 * np.pi * cycles * offsets, gaussian(offsets, sigmas)
    return tf.concat([envelope * tf.cos(phases), envelope * tf.sin(phases)], axis=1)
