"""The integer filters that bring each of a recorder's rates down to 16 kHz."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import soxr
from numpy.typing import NDArray

from aru.audio.resampling import SHORT_FILTER_SPAN, TAP_STEPS, Resampling, short_filter
from aru.audio.windows import RATE_HZ
from aru.errors import AruError
from aru.export.c_source import NOTICE, GeneratedCode
from aru.model.spectrogram import FFT_SAMPLES, bins_between

# Every export takes the first. The others cost flash, so they are added on request.
USUAL_RATES_HZ, OTHER_RATES_HZ = (16_000, 32_000, 48_000), (24_000, 44_100, 96_000)
# Models from before 0.3.0 were trained through soxr, which falls from full to nothing between 7.4 and
# 7.9 kHz, and takes hundreds of taps. Their C has a Kaiser-windowed filter that is flat up to _FLAT_HZ and
# 70 dB down from 8.4 kHz, and a gain for each of the top bins does the rest.
_CUTOFF_HZ, _KAISER_BETA, _FLAT_HZ = 7_500, 7, 6_500
_TAPS_PER_DECIMATION = {Resampling.SHORT: SHORT_FILTER_SPAN, Resampling.SOXR: 40}
_FULL_SCALE = 2**15


def rates_with(*wanted_hz: int) -> list[int]:
    """The rates of an export that takes these too."""
    if unknown := set(wanted_hz).difference(known := USUAL_RATES_HZ + OTHER_RATES_HZ):
        raise AruError(f"Cannot export for {min(unknown)} Hz. Record at {listed(known)} Hz.")
    return sorted({*USUAL_RATES_HZ, *wanted_hz})


def listed(rates_hz: Sequence[int]) -> str:
    *others, last = sorted(rates_hz)
    return f"{', '.join(map(str, others))} or {last}"


def tap_count(rate_hz: int, resampling: Resampling) -> int:
    return (
        1 if rate_hz == RATE_HZ else 2 * math.ceil(_TAPS_PER_DECIMATION[resampling] / 2 * rate_hz / RATE_HZ)
    )


def resampler(rates_hz: Sequence[int], resampling: Resampling, batch_samples: int) -> GeneratedCode:
    filters = {rate_hz: _taps(rate_hz, resampling) for rate_hz in rates_hz if rate_hz != RATE_HZ}
    if resampling is Resampling.SHORT:
        gain, edge = float(TAP_STEPS), {}
    else:
        # The largest gain at which no input, however the taps round, overflows a 32-bit sum.
        gain = min(
            (2**31 / _FULL_SCALE - len(row)) / float(np.abs(row).sum())
            for taps in filters.values()
            for row in taps
        )
        edge = {"edge_gains": _edge_gains(USUAL_RATES_HZ[-1])}
    rows = "".join(
        f"    {{{rate_hz}, {ratio.numerator}, {ratio.denominator}, {tap_count(rate_hz, resampling)}, "
        f"{f'aru_taps_{rate_hz}' if rate_hz in filters else 'NULL'}}},\n"
        for rate_hz in rates_hz
        for ratio in [Fraction(rate_hz, RATE_HZ)]
    )
    table = f'{NOTICE}#include "aru_resampler.h"\n\nconst aru_filter aru_filters[ARU_RATES] = {{\n{rows}}};\n'
    highest_hz = max(rates_hz)
    return GeneratedCode(
        macros={
            "RATES": len(rates_hz),
            "RATES_TEXT": listed(rates_hz),
            "HAS_OTHER_RATES": int(len(rates_hz) > len(USUAL_RATES_HZ)),
            "MODEL_RATE_HZ": RATE_HZ,
            "RESAMPLER_INPUTS": tap_count(highest_hz, resampling) + batch_samples * highest_hz // RATE_HZ,
            "TAPS_PER_DECIMATION": _TAPS_PER_DECIMATION[resampling],
            "TAP_SCALE": 1 / (gain * _FULL_SCALE),
            "EDGE_BINS": len(edge.get("edge_gains", ())),
        },
        tables={f"taps_{rate}": np.round(taps * gain).astype(np.int16) for rate, taps in filters.items()}
        | edge,
        files={"src/aru_filters.c": table},
    )


def _taps(rate_hz: int, resampling: Resampling) -> NDArray[np.float64]:
    """One rate's filter. It has a row for each phase, which is where an output falls between two inputs."""
    half, phases = tap_count(rate_hz, resampling) // 2, Fraction(rate_hz, RATE_HZ).denominator
    offsets = (np.arange(1 - half, half + 1) - np.arange(phases)[:, None] / phases) * RATE_HZ / rate_hz
    if resampling is Resampling.SHORT:
        return short_filter(offsets)
    reach = 1 - (2 * offsets / _TAPS_PER_DECIMATION[resampling]) ** 2
    taps = (
        np.sinc(2 * _CUTOFF_HZ / RATE_HZ * offsets)
        * np.i0(_KAISER_BETA * np.sqrt(reach.clip(0)))
        * (reach > 0)
    )
    return np.asarray(taps / taps.sum(axis=-1, keepdims=True))


def _edge_gains(rate_hz: int) -> NDArray[np.float64]:
    """The power gains that bring our filter to soxr's, for each bin from _FLAT_HZ up."""
    impulse = np.zeros(FFT_SAMPLES * rate_hz // RATE_HZ)
    impulse[len(impulse) // 2] = rate_hz / RATE_HZ
    wanted = np.fft.rfft(soxr.resample(impulse, rate_hz, RATE_HZ))
    given = np.fft.rfft(_taps(rate_hz, Resampling.SOXR)[0], len(impulse))[: len(wanted)]
    return np.asarray(np.abs(wanted / given)[bins_between(_FLAT_HZ, RATE_HZ / 2).start :] ** 2)
