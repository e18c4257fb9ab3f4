"""Spectro-temporal filters: two-dimensional Gabor functions over a spectrogram (thesis 5.2.1)."""

import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.detectors.spectrogram import BANDS
from aru.studies.front_ends.filterbanks import gaussian
from aru.training.front_end_layers import FrontEndLayer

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
