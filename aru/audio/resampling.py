"""From a source's sample rate to the models' 16 kHz, in blocks of any size."""

import math
from enum import StrEnum
from fractions import Fraction
from functools import cache

import numpy as np
import soxr
from numpy.typing import NDArray

from aru.audio.samples import Samples, full_scale, to_floats
from aru.audio.windows import RATE_HZ, Floats

# The short filter spans this many samples of its output. Model files rely on it, so it must never change.
SHORT_FILTER_SPAN = 16
_KAISER_BETA = 5.65
# Its taps are whole multiples of one over this, so that the C holds the very same ones as int16.
TAP_STEPS = 2**15
# At any rate that this divides, input and output line up again after each period.
_PERIODS_PER_S = 50
_BATCHES_PER_S, _GROUP_OUTPUTS = 10, 16
# As floats, this many stay in the processor's cache.
_PIECE_SAMPLES = 96_000
_NOTHING = np.empty(0, np.float32)
# Float files can hold anything; past this, squared spectra would overflow.
_MAX_AMPLITUDE = 2.0**31


class Resampling(StrEnum):
    """Which filter a model was trained through."""

    # Removes all above 7.9 kHz, which takes hundreds of taps.
    SOXR = "soxr"
    # Cheap enough for a microcontroller. It is flat to 6.2 kHz and 60 dB down from 9.8 kHz, so what lies
    # between 8 and 9.8 kHz folds, weakened, into the top bands.
    SHORT = "short"


class ToModelRate:
    """Resamples one channel. Rates that the short filter cannot serve go through soxr."""

    def __init__(self, rate_hz: int, resampling: Resampling) -> None:
        self._piece_samples, self._scale = max(_PIECE_SAMPLES, int(rate_hz) // 2), 1.0
        self._resampler: _Decimator | soxr.ResampleStream | None = None
        if resampling is Resampling.SHORT and rate_hz > RATE_HZ and rate_hz % _PERIODS_PER_S == 0:
            self._resampler = _Decimator(int(rate_hz))
        elif rate_hz != RATE_HZ:
            self._resampler = soxr.ResampleStream(rate_hz, RATE_HZ, 1)

    def push(self, samples: Samples) -> Floats:
        """Takes any type of sample, and gives floats with full scale at 1."""
        pieces = range(0, len(samples), self._piece_samples)
        return np.concatenate(
            [_NOTHING, *(self._resampled(samples[at : at + self._piece_samples]) for at in pieces)]
        )

    def finish(self) -> Floats:
        return self._resampled(_NOTHING, last=True)

    def _resampled(self, samples: Samples, last: bool = False) -> Floats:
        if not isinstance(self._resampler, _Decimator):
            floats = _finite(to_floats(samples))
            return self._resampler.resample_chunk(floats, last) if self._resampler else floats
        # Scaling by a power of two is exact, and costs less after the filter.
        self._scale = full_scale(samples) if len(samples) else self._scale
        given = samples if samples.dtype.kind == "i" else _finite(to_floats(samples))
        outputs = self._resampler.resample_chunk(given, last)
        outputs *= 1 / self._scale
        return outputs


def resample(samples: Floats, rate_hz: int, resampling: Resampling) -> Floats:
    resampler = ToModelRate(rate_hz, resampling)
    return np.concatenate([resampler.push(samples), resampler.finish()])


def short_filter(offsets: NDArray[np.floating]) -> NDArray[np.float64]:
    """A Kaiser-windowed sinc. Each input's offset from the output is in output samples, on the last axis."""
    reach = 1 - (2 * offsets / SHORT_FILTER_SPAN) ** 2
    taps = np.sinc(offsets) * np.i0(_KAISER_BETA * np.sqrt(reach.clip(0))) * (reach > 0)
    return np.asarray(np.rint(taps / taps.sum(axis=-1, keepdims=True) * TAP_STEPS) / TAP_STEPS)


class _Decimator:
    """The short filter as matrix products, each of which gives a group of neighbouring outputs of a batch.

    Every product has the same shape, so the size of the blocks changes no rounding.
    """

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz, self._batch_inputs = rate_hz, rate_hz // _BATCHES_PER_S
        self._period_inputs, firsts, self._taps = _polyphase(rate_hz)
        self._firsts = (firsts - firsts[0]).tolist()
        self._overlap = self._firsts[-1] + self._taps.shape[1] - self._period_inputs
        # Silence before the stream centres the filter on its first sample.
        self._pending = np.zeros(-firsts[0], np.float32)
        self._inputs = self._outputs = 0

    def resample_chunk(self, samples: Samples, last: bool) -> Floats:
        """The outputs have the scale of the samples' own type."""
        self._inputs += len(samples)
        silence = np.zeros(last * (self._batch_inputs + self._overlap), np.float32)
        pending = np.concatenate([self._pending, samples, silence], dtype=np.float32, casting="unsafe")
        batches = max(0, (len(pending) - self._overlap) // self._batch_inputs)
        self._pending = pending[batches * self._batch_inputs :]
        periods, size = self._batch_inputs // self._period_inputs, pending.itemsize
        products = np.empty((batches, periods, len(self._taps), _GROUP_OUTPUTS), np.float32)
        strides = self._batch_inputs * size, self._period_inputs * size, size
        for group, taps in enumerate(self._taps if batches else ()):
            inputs = np.ndarray(
                (batches, periods, len(taps)), np.float32, pending, self._firsts[group] * size, strides
            )
            np.matmul(inputs, taps, out=products[:, :, group])
        due = (2 * self._inputs * RATE_HZ + self._rate_hz) // (2 * self._rate_hz) - self._outputs
        self._outputs += min(due, products.size)
        return products.ravel()[:due]


@cache
def _polyphase(rate_hz: int) -> tuple[int, NDArray[np.intp], Floats]:
    """The inputs of a period, after which input and output line up again.

    Then for each group of its outputs: the first input, and the taps by (input, output).
    """
    ratio = Fraction(rate_hz, RATE_HZ)
    # No period is shorter than a group's inputs, so that BLAS can take those where they lie.
    span = _GROUP_OUTPUTS + SHORT_FILTER_SPAN
    outputs = np.arange(math.lcm(ratio.denominator, span)).reshape(-1, _GROUP_OUTPUTS)
    firsts = np.ceil((outputs[:, 0] - SHORT_FILTER_SPAN / 2) * float(ratio)).astype(np.intp)
    inputs = firsts[:, None] + np.arange(int(span * ratio))
    taps = short_filter(inputs[:, None, :] / float(ratio) - outputs[:, :, None])
    return int(outputs.size * ratio), firsts, np.ascontiguousarray(taps.swapaxes(1, 2), np.float32)


def _finite(samples: Floats) -> Floats:
    """Zeros in place of NaN and huge values. One NaN would spoil the filters, and every later score."""
    samples = np.ascontiguousarray(samples, np.float32)
    if samples.min(initial=0) >= -_MAX_AMPLITUDE and samples.max(initial=0) <= _MAX_AMPLITUDE:
        return samples
    return np.where(np.abs(samples) <= _MAX_AMPLITUDE, samples, np.float32(0))
