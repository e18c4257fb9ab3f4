"""From a source's sample rate to the models' 16 kHz, in blocks of any size."""

from enum import StrEnum
from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aru.audio.windows import RATE_HZ, Floats

# The short filter spans this many samples of its output. Model files rely on it, so it must never change.
SHORT_FILTER_SPAN = 16
_KAISER_BETA = 5.65
# Its taps are whole multiples of one over this, so that the C holds the very same ones as int16.
TAP_STEPS = 2**15
# At any rate that this divides, input and output line up again after each period.
_PERIODS_PER_S = 50
_BATCH_PERIODS, _GROUP_OUTPUTS = 5, 16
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
        self._resampler: _Decimator | soxr.ResampleStream | None = None
        if resampling is Resampling.SHORT and rate_hz > RATE_HZ and rate_hz % _PERIODS_PER_S == 0:
            self._resampler = _Decimator(int(rate_hz))
        elif rate_hz != RATE_HZ:
            self._resampler = soxr.ResampleStream(rate_hz, RATE_HZ, 1)

    def push(self, samples: Floats) -> Floats:
        return self._resampled(_finite(samples), last=False)

    def finish(self) -> Floats:
        return self._resampled(np.empty(0, np.float32), last=True)

    def _resampled(self, samples: Floats, last: bool) -> Floats:
        return self._resampler.resample_chunk(samples, last) if self._resampler else samples


def resample(samples: Floats, rate_hz: int, resampling: Resampling) -> Floats:
    resampler = ToModelRate(rate_hz, resampling)
    return np.concatenate([resampler.push(samples), resampler.finish()])


def short_filter(offsets: NDArray[np.floating]) -> NDArray[np.float64]:
    """A Kaiser-windowed sinc. Each input's offset from the output is in output samples, on the last axis."""
    reach = 1 - (2 * offsets / SHORT_FILTER_SPAN) ** 2
    taps = np.sinc(offsets) * np.i0(_KAISER_BETA * np.sqrt(reach.clip(0))) * (reach > 0)
    return np.asarray(np.rint(taps / taps.sum(axis=-1, keepdims=True) * TAP_STEPS) / TAP_STEPS)


class _Decimator:
    """The short filter as matrix products, each of which gives a group of neighbouring outputs.

    Every product has the same shape, so the size of the blocks changes no rounding.
    """

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._batch_inputs = _BATCH_PERIODS * rate_hz // _PERIODS_PER_S
        firsts, self._taps = _polyphase(rate_hz)
        lead = -int(firsts[0])
        # By (group, period): where in a batch each product's inputs start.
        self._starts = lead + firsts[:, None] + np.arange(_BATCH_PERIODS) * (rate_hz // _PERIODS_PER_S)
        self._overlap = int(self._starts.max()) + self._taps.shape[1] - self._batch_inputs
        # Silence before the stream centres the filter on its first sample.
        self._pending = np.zeros(lead, np.float32)
        self._inputs = self._outputs = 0

    def resample_chunk(self, samples: Floats, last: bool) -> Floats:
        self._inputs += len(samples)
        silence = np.zeros(last * (self._batch_inputs + self._overlap), np.float32)
        pending = np.concatenate([self._pending, samples, silence])
        batches = max(0, (len(pending) - self._overlap) // self._batch_inputs)
        self._pending = pending[batches * self._batch_inputs :]
        if not batches:
            return pending[:0]
        starts = self._starts + self._batch_inputs * np.arange(batches)[:, None, None]
        products = sliding_window_view(pending, self._taps.shape[1])[starts] @ self._taps
        due = (2 * self._inputs * RATE_HZ + self._rate_hz) // (2 * self._rate_hz) - self._outputs
        outputs: Floats = products.swapaxes(1, 2).ravel()[:due]
        self._outputs += len(outputs)
        return outputs


@cache
def _polyphase(rate_hz: int) -> tuple[NDArray[np.intp], Floats]:
    """For each group of a period's outputs: its first input, and its taps by (input, output)."""
    ratio = rate_hz / RATE_HZ
    outputs = np.arange(RATE_HZ // _PERIODS_PER_S).reshape(-1, _GROUP_OUTPUTS)
    firsts = np.ceil((outputs[:, 0] - SHORT_FILTER_SPAN / 2) * ratio).astype(np.intp)
    inputs = firsts[:, None] + np.arange(int((_GROUP_OUTPUTS + SHORT_FILTER_SPAN) * ratio))
    taps = short_filter(inputs[:, None, :] / ratio - outputs[:, :, None])
    return firsts, np.ascontiguousarray(taps.swapaxes(1, 2), np.float32)


def _finite(samples: Floats) -> Floats:
    """Zeros in place of NaN and huge values. One NaN would spoil the filters, and every later score."""
    samples = np.ascontiguousarray(samples, np.float32)
    if samples.min(initial=0) >= -_MAX_AMPLITUDE and samples.max(initial=0) <= _MAX_AMPLITUDE:
        return samples
    return np.where(np.abs(samples) <= _MAX_AMPLITUDE, samples, np.float32(0))
