"""The fixed filterbanks: sums over the bins of a power spectrum."""

import numpy as np
import tensorflow as tf

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.detectors.operations import frame_multiply_adds
from aru.detectors.spectrogram import BAND_EDGE_BINS, BANDS, BIN_FREQUENCIES_HZ, FFT_SAMPLES
from aru.evaluation.metrics import Doubles
from aru.studies.front_ends.options import Start
from aru.studies.front_ends.spacing import corners_hz
from aru.training.stages import Stage

_BINS = np.arange(len(BIN_FREQUENCIES_HZ))[:, None]
EVEN_EDGE_BINS = BAND_EDGE_BINS[0] + 5 * np.arange(BANDS + 1)


def rectangles(edge_bins: np.ndarray) -> Doubles:
    """(bin, band): the mean of the bins from each edge up to the next."""
    return np.asarray(((edge_bins[:-1] <= _BINS) & (edge_bins[1:] > _BINS)) / np.diff(edge_bins))


def mel_triangles() -> Doubles:
    corners = np.lib.stride_tricks.sliding_window_view(corners_hz(Start.MEL), 3)
    return np.column_stack([np.interp(BIN_FREQUENCIES_HZ, each, [0, 1, 0]) for each in corners])


class Spectra(Stage):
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
