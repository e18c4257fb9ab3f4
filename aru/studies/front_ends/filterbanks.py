"""The learned filterbanks: |x * psi|^2 * |phi|^2, once a frame (thesis equations 5.18 and 5.27)."""

import numpy as np
import tensorflow as tf

from aru.audio.windows import RATE_HZ, Floats
from aru.evaluation.metrics import Doubles
from aru.model.spectrogram import BANDS, SILENT_POWER
from aru.training.front_end_layers import FrontEndLayer

REACH_SAMPLES = 200
# Training takes a filter's output at 800 Hz, a twentieth of the work. The energy of a band hardly differs.
TRAINING_STRIDE = 20
# A narrower envelope would pass nearly every frequency, and a wider one would be cut short.
_SIGMA_RANGE_SAMPLES = (2.0, REACH_SAMPLES / 2)
# A Gaussian with this share of the step as its deviation is about as wide as a Hann window of two steps.
_POOLING_SHARE = 0.4
_RESPONSE_POINTS = 2048
# Its equations put LEAF's energies some 25 dB under the bands of a spectrum.
LEAF_SILENT_POWER = SILENT_POWER / 1000

# eLEAF's g, b and d.
GROUPS, TAPS_PER_SIGMA, STRIDE_FACTOR = 8, 6, 16


class Filterbank(FrontEndLayer):
    """The base of the learned banks. A frame spans two steps. The samples must be a whole number of steps."""

    def __init__(self, step_samples: int) -> None:
        super().__init__()
        self.step_samples = step_samples

    def wavelets(self) -> tf.Tensor:
        """psi, as (tap, real or imaginary, filter). The middle tap is at time 0."""
        raise NotImplementedError

    def windows(self, times: tf.Tensor) -> tf.Tensor:
        """phi, as (time, filter), at so many samples from the middle of a frame."""
        raise NotImplementedError

    def call(self, samples: tf.Tensor, training: bool = False) -> tf.Tensor:
        stride = TRAINING_STRIDE if training else 1
        return self._energies(_convolved(samples, self.wavelets(), stride, training), stride, slice(None))

    def multiply_adds_per_frame(self) -> int:
        return BANDS * self._products(2 * REACH_SAMPLES + 1, stride=1)

    def responses(self) -> Floats:
        """(filter, frequency): the power that each passes of a real tone, from 0 Hz to half the rate."""
        spectra = np.fft.rfft(self.wavelets(), _RESPONSE_POINTS, axis=0)
        return np.asarray(np.square(np.abs(spectra)).sum(axis=1).T, np.float32)

    def _energies(self, outputs: tf.Tensor, stride: int | tf.Tensor, filters: slice) -> tf.Tensor:
        count, scenes, per_step = outputs.shape[0] // 2, tf.shape(outputs)[1], self.step_samples // stride
        real, imaginary = tf.split(tf.reshape(tf.square(outputs), (2 * count, -1, per_step)), 2)
        times = tf.cast(tf.range(-self.step_samples, self.step_samples, stride), tf.float32)
        weights = tf.cast(stride, tf.float32) * tf.square(self.windows(times[:, None])[:, filters])
        # Each step is weighted twice: as the first half of a frame, and as the second of the one before.
        halves = tf.transpose(tf.reshape(weights, (2, per_step, count)))
        sums = tf.reshape((real + imaginary) @ halves, (count, scenes, -1, 2))
        return tf.transpose(sums[:, :, :-1, 0] + sums[:, :, 1:, 1], (1, 2, 0))

    def _products(self, taps: int, stride: int) -> int:
        """One filter's multiply-adds per frame.

        Each output has two parts, which are squared, and lies in two frames.
        """
        return self.step_samples // stride * (2 * taps + 4)


class Td(Filterbank):
    """Every tap is free (5.2.2). The window is a fixed Hann."""

    def __init__(self, centres_hz: Doubles, widths_hz: Doubles, step_samples: int) -> None:
        super().__init__(step_samples)
        wavelets = _gabor(*_radians_and_sigmas(centres_hz, widths_hz))
        # Held at one scale, or a step that suits a wide filter's taps would wreck a narrow one's.
        self._peaks = np.abs(wavelets).max(axis=(0, 1))
        self.taps = self.weight_from(wavelets / self._peaks, "taps")

    def wavelets(self) -> tf.Tensor:
        return self.taps * self._peaks

    def windows(self, times: tf.Tensor) -> tf.Tensor:
        return tf.tile(tf.cos(np.pi / 2 / self.step_samples * times) ** 2, (1, BANDS))


class Leaf(Filterbank):
    """Each filter learns its centre, its width and the width of its Gaussian window (5.2.4)."""

    def __init__(self, centres_hz: Doubles, widths_hz: Doubles, step_samples: int) -> None:
        super().__init__(step_samples)
        radians, sigmas = _radians_and_sigmas(centres_hz, widths_hz)
        pooling_sigmas = np.full(BANDS, _POOLING_SHARE * step_samples)
        self.radians = self.weight_from(radians, "radians", within=(0, np.pi))
        self.log_sigmas = self.weight_from(np.log(sigmas), "log_sigmas", np.log(_SIGMA_RANGE_SAMPLES))
        self.log_pooling_sigmas = self.weight_from(
            np.log(pooling_sigmas), "log_pooling_sigmas", np.log([step_samples / 10, step_samples])
        )

    def wavelets(self) -> tf.Tensor:
        return _gabor(self.radians, tf.exp(self.log_sigmas))

    def windows(self, times: tf.Tensor) -> tf.Tensor:
        return gaussian(times, tf.exp(self.log_pooling_sigmas))


class EfficientLeaf(Leaf):
    """LEAF in groups, each as short as its widths allow and as sparse as its centres do.

    Lengths and strides follow the filters at every step.
    """

    def call(self, samples: tf.Tensor, training: bool = False) -> tf.Tensor:
        wavelets, groups = self.wavelets(), []
        for filters, reach, stride in self.groups():
            short = tf.gather(wavelets[:, :, filters], REACH_SAMPLES + tf.range(-reach, reach + 1))
            groups.append(self._energies(_convolved(samples, short, stride, training), stride, filters))
        return tf.concat(groups, axis=2)

    def multiply_adds_per_frame(self) -> int:
        products = (self._products(2 * int(reach) + 1, int(stride)) for _, reach, stride in self.groups())
        return BANDS // GROUPS * sum(products)

    def groups(self) -> list[tuple[slice, tf.Tensor, tf.Tensor]]:
        """Each group's filters, its taps on either side of the middle, and its stride."""
        size = BANDS // GROUPS
        sigmas = tf.exp(tf.reduce_max(tf.reshape(self.log_sigmas, (GROUPS, size)), axis=1))
        reaches = tf.minimum(tf.cast(tf.math.ceil(TAPS_PER_SIGMA / 2 * sigmas), tf.int32), REACH_SAMPLES)
        radians = tf.reduce_max(tf.reshape(self.radians, (GROUPS, size)), axis=1, keepdims=True)
        divisors = [stride for stride in range(1, self.step_samples + 1) if self.step_samples % stride == 0]
        strides = tf.reduce_max(tf.where(radians * divisors <= STRIDE_FACTOR * np.pi, divisors, 1), axis=1)
        return [(slice(at * size, (at + 1) * size), reaches[at], strides[at]) for at in range(GROUPS)]


def gaussian(offsets: tf.Tensor, sigmas: tf.Tensor) -> tf.Tensor:
    return tf.exp(-0.5 * tf.square(offsets / sigmas)) / (float(np.sqrt(2 * np.pi)) * sigmas)


def _gabor(radians: tf.Tensor, sigmas: tf.Tensor) -> tf.Tensor:
    """Equations 5.19 and 5.24."""
    times = tf.range(-REACH_SAMPLES, REACH_SAMPLES + 1, dtype=tf.float32)[:, None]
    phases = times * radians
    return gaussian(times, sigmas)[:, None] * tf.stack([tf.cos(phases), tf.sin(phases)], axis=1)


def _radians_and_sigmas(centres_hz: Doubles, widths_hz: Doubles) -> tuple[np.ndarray, np.ndarray]:
    sigmas = np.clip(RATE_HZ * np.sqrt(np.log(2)) / (np.pi * widths_hz), *_SIGMA_RANGE_SAMPLES)
    return (2 * np.pi * centres_hz / RATE_HZ).astype(np.float32), sigmas.astype(np.float32)


def _convolved(samples: tf.Tensor, wavelets: tf.Tensor, stride: int | tf.Tensor, training: bool) -> tf.Tensor:
    """(real parts, then imaginary; scene; every `stride`th sample). Folding lets the stride be a tensor."""
    scenes, taps, outputs = tf.shape(samples)[0], tf.shape(wavelets)[0], 2 * wavelets.shape[2]
    rows = (taps + stride - 1) // stride
    kernel = tf.pad(tf.reshape(wavelets[::-1], (-1, outputs)), ((0, rows * stride - taps), (0, 0)))
    padded = tf.pad(samples, ((0, 0), (taps // 2, rows * stride - taps // 2)))
    folded = tf.reshape(padded, (scenes, -1, stride))
    if not training:
        convolved = tf.nn.conv1d(folded[:, :-1], tf.reshape(kernel, (rows, stride, outputs)), 1, "VALID")
        return tf.transpose(convolved, (2, 0, 1))
    # On a processor, a product's gradient is far quicker than that of so long a convolution.
    patches = tf.gather(folded, tf.range(tf.shape(samples)[1] // stride)[:, None] + tf.range(rows), axis=1)
    products = tf.matmul(kernel, tf.reshape(patches, (-1, rows * stride)), transpose_a=True, transpose_b=True)
    return tf.reshape(products, (outputs, scenes, -1))
