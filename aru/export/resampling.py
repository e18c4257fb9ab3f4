"""The integer filters that bring 32 and 48 kHz down to 16 kHz."""

import numpy as np
import soxr
from numpy.typing import NDArray

from aru.audio.resampling import SHORT_FILTER_SPAN, TAP_STEPS, Resampling, short_filter
from aru.audio.windows import RATE_HZ
from aru.detectors.spectrogram import FFT_SAMPLES, bins_between
from aru.errors import AruError
from aru.export.c_source import GeneratedCode

RATES_HZ = (16_000, 32_000, 48_000)
# Models from before 0.3.0 were trained through soxr, which falls from full to nothing between 7.4 and
# 7.9 kHz, and takes hundreds of taps. Their C has a Kaiser-windowed filter that is flat up to _FLAT_HZ and
# 70 dB down from 8.4 kHz, and a gain for each of the top bins does the rest.
_CUTOFF_HZ, _KAISER_BETA, _FLAT_HZ = 7_500, 7, 6_500
_TAPS_PER_DECIMATION = {Resampling.SHORT: SHORT_FILTER_SPAN, Resampling.SOXR: 40}
_FULL_SCALE = 2**15


def check_rate(rate_hz: int) -> None:
    if rate_hz not in RATES_HZ:
        raise AruError(
            f"Cannot export for {rate_hz} Hz. Record at one of {', '.join(map(str, RATES_HZ))} Hz."
        )


def tap_count(rate_hz: int, resampling: Resampling) -> int:
    return 1 if rate_hz == RATE_HZ else _TAPS_PER_DECIMATION[resampling] * rate_hz // RATE_HZ


def resampler(default_rate_hz: int, resampling: Resampling) -> GeneratedCode:
    filters = {rate_hz: _taps(rate_hz, resampling) for rate_hz in RATES_HZ[1:]}
    if resampling is Resampling.SHORT:
        gain, edge = float(TAP_STEPS), {}
    else:
        # The largest gain at which no input, however the taps round, overflows a 32-bit sum.
        gain = min(float((2**31 / _FULL_SCALE - len(taps)) / np.abs(taps).sum()) for taps in filters.values())
        edge = {"edge_gains": _edge_gains(RATES_HZ[-1])}
    return GeneratedCode(
        macros={
            "SAMPLE_RATE_HZ": default_rate_hz,
            "MODEL_RATE_HZ": RATE_HZ,
            "TAPS_PER_DECIMATION": _TAPS_PER_DECIMATION[resampling],
            "TAP_SCALE": 1 / (gain * _FULL_SCALE),
            "EDGE_BINS": len(edge.get("edge_gains", ())),
        },
        tables={f"taps_{rate}": np.round(taps * gain).astype(np.int16) for rate, taps in filters.items()}
        | edge,
    )


def _taps(rate_hz: int, resampling: Resampling) -> NDArray[np.float64]:
    """The filter for one rate. Its taps are symmetric, and a last zero makes whole pairs."""
    half = tap_count(rate_hz, resampling) // 2
    offsets = np.arange(1 - half, half)
    if resampling is Resampling.SHORT:
        return np.append(short_filter(offsets * RATE_HZ / rate_hz), 0)
    taps = np.sinc(2 * _CUTOFF_HZ / rate_hz * offsets) * np.kaiser(2 * half + 1, _KAISER_BETA)[1:-1]
    return np.append(taps / taps.sum(), 0)


def _edge_gains(rate_hz: int) -> NDArray[np.float64]:
    """The power gains that bring our filter to soxr's, for each bin from _FLAT_HZ up."""
    impulse = np.zeros(FFT_SAMPLES * rate_hz // RATE_HZ)
    impulse[len(impulse) // 2] = rate_hz / RATE_HZ
    wanted = np.fft.rfft(soxr.resample(impulse, rate_hz, RATE_HZ))
    given = np.fft.rfft(_taps(rate_hz, Resampling.SOXR), len(impulse))[: len(wanted)]
    return np.asarray(np.abs(wanted / given)[bins_between(_FLAT_HZ, RATE_HZ / 2).start :] ** 2)
