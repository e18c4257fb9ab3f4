"""A short integer filter that resamples as soxr does, wherever the features look."""

import numpy as np
import soxr
from numpy.typing import NDArray

from aru.audio.windows import RATE_HZ
from aru.detectors.spectrogram import BAND_HZ
from aru.errors import AruError
from aru.export.c_source import Generated

RATES_HZ = (16_000, 32_000, 48_000)
_TAPS_PER_DECIMATION = 80
_GRID_HZ = 10
_FULL_SCALE = 2**15


def check_rate(rate_hz: int) -> None:
    if rate_hz not in RATES_HZ:
        raise AruError(
            f"Cannot export for {rate_hz} Hz. Record at one of {', '.join(map(str, RATES_HZ))} Hz."
        )


def tap_count(rate_hz: int) -> int:
    return 1 if rate_hz == RATE_HZ else _TAPS_PER_DECIMATION * rate_hz // RATE_HZ


def resampler(rate_hz: int) -> Generated:
    macros = {"SAMPLE_RATE_HZ": rate_hz, "DECIMATION": rate_hz // RATE_HZ, "TAPS": tap_count(rate_hz)}
    if rate_hz == RATE_HZ:
        return Generated(macros=macros)
    taps = _fitted_taps(rate_hz)
    # The largest gain at which no input, however the taps round, overflows a 32-bit sum.
    gain = float((2**31 / _FULL_SCALE - len(taps)) / np.abs(taps).sum())
    return Generated(
        macros={**macros, "TAP_SCALE": 1 / (gain * _FULL_SCALE)},
        tables={"taps": np.round(taps * gain).astype(np.int16)},
    )


def _fitted_taps(rate_hz: int) -> NDArray[np.float64]:
    """A least-squares fit to soxr's response. It is symmetric, and a last zero makes whole pairs."""
    frequency_hz = np.arange(0, rate_hz // 2 + 1, _GRID_HZ)
    impulse = np.zeros(rate_hz // _GRID_HZ)
    impulse[len(impulse) // 2] = rate_hz / RATE_HZ
    response = np.abs(np.fft.rfft(soxr.resample(impulse, rate_hz, RATE_HZ)))
    wanted = np.pad(response, (0, len(frequency_hz) - len(response)))

    # Leaving free what lies or folds above the top band is what lets the filter be short.
    top_hz = BAND_HZ[1]
    edges_hz = [7000, top_hz, RATE_HZ - top_hz, 8500]
    weights = np.array([1, 0.3, 0.02, 1, 10])[np.searchsorted(edges_hz, frequency_hz)]
    delays = np.arange(tap_count(rate_hz) // 2)
    basis = np.cos(2 * np.pi * np.outer(frequency_hz, delays) / rate_hz) * np.where(delays, 2, 1)
    half = np.linalg.lstsq(basis * weights[:, None], wanted * weights)[0]
    return np.concatenate([half[:0:-1], half, [0]])
