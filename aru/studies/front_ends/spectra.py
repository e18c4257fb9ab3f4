"""Where a bank's filters lie (thesis 5.4.1), and the fixed banks, which sum the bins of a spectrum."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.detectors.operations import frame_multiply_adds
from aru.detectors.spectrogram import BAND_EDGE_BINS, BAND_HZ, BANDS, BIN_FREQUENCIES_HZ, FFT_SAMPLES
from aru.evaluation.metrics import Doubles
from aru.studies.front_ends.options import FilterSpacing
from aru.training.front_end_layers import FrontEndLayer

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
    return np.column_stack([np.interp(BIN_FREQUENCIES_HZ, each, [0, 1, 0]) for each in corners])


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
