"""Amplitude modulation: its frequency, prominence and depth (thesis 3.1.3)."""

import numpy as np

from aru.audio.windows import Floats

MIN_HZ, MAX_HZ = 1, 10
MIN_PROMINENCE = 3.0
MIN_DEPTH = 0.01
# A clean tone has empty neighbours, and so an unbounded ratio.
MAX_PROMINENCE = 1000.0
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])


def modulation(envelopes: Floats, level: float) -> tuple[float, float, float]:
    """Frequency in Hz, prominence and depth of the most deeply modulated band; zeros where none is.

    `envelopes` holds one second of RMS amplitude, a column per band. Depth is a share of `level`.
    """
    spectra = np.fft.rfft(envelopes.T.astype(np.float64) / level)
    best = (0.0, 0.0, 0.0)
    for spectrum in spectra:
        power = np.abs(spectrum) ** 2
        peak_hz = MIN_HZ + int(np.argmax(power[MIN_HZ : MAX_HZ + 1]))
        prominence = _prominence(power, peak_hz)
        if prominence < MIN_PROMINENCE:
            continue
        harmonics = [hz for hz in (2 * peak_hz, 3 * peak_hz) if _prominence(power, hz) >= MIN_PROMINENCE]
        peaks = np.zeros_like(spectrum)
        peaks[[peak_hz, *harmonics]] = spectrum[[peak_hz, *harmonics]]
        rebuilt = np.sort(np.fft.irfft(peaks, len(envelopes)))
        tail = len(rebuilt) // 20
        depth = float(rebuilt[-1 - tail] - rebuilt[tail])
        if depth >= MIN_DEPTH and depth > best[2]:
            best = (float(peak_hz), prominence, depth)
    return best


def _prominence(power: np.ndarray, peak_hz: int) -> float:
    around = peak_hz + _NEIGHBOURS
    neighbours = power[around[around >= 1]]
    return min(float(power[peak_hz] * len(neighbours) / (neighbours.sum() + 1e-20)), MAX_PROMINENCE)
