"""Amplitude modulation: its frequency, prominence and depth (thesis 3.1.3)."""

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats

Doubles = NDArray[np.float64]

MIN_HZ, MAX_HZ = 1, 10
MIN_PROMINENCE = 3.0
MIN_DEPTH = 0.01
# A clean tone has empty neighbours, and so an unbounded ratio.
MAX_PROMINENCE = 1000.0
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])


def modulation(envelopes: Floats, levels: Floats) -> Doubles:
    """For each window: frequency in Hz, prominence and depth of the most deeply modulated band, or zeros.

    `envelopes` holds seconds of RMS amplitude, by (window, band, frame). Depth is a share of the `levels`.
    """
    spectra = np.fft.rfft(envelopes.astype(np.float64) / levels[:, None, None])
    power = spectra.real**2 + spectra.imag**2
    # The peak, and then its two harmonics.
    peaks_hz = (MIN_HZ + power[..., MIN_HZ : MAX_HZ + 1].argmax(axis=-1, keepdims=True)) * np.arange(1, 4)
    prominences = _prominences(power, peaks_hz)
    is_prominent, kept = prominences >= MIN_PROMINENCE, np.zeros_like(spectra)
    np.put_along_axis(kept, peaks_hz, np.take_along_axis(spectra, peaks_hz, -1) * is_prominent, -1)
    rebuilt, tail = np.sort(np.fft.irfft(kept, envelopes.shape[-1])), envelopes.shape[-1] // 20
    depths = rebuilt[..., -1 - tail] - rebuilt[..., tail]
    found = np.stack([peaks_hz[..., 0], prominences[..., 0], depths], axis=-1)
    found[~is_prominent[..., 0] | (depths < MIN_DEPTH)] = 0
    return np.asarray(found[np.arange(len(found)), found[..., 2].argmax(axis=1)])


def _prominences(power: Doubles, peaks_hz: NDArray[np.intp]) -> Doubles:
    around = peaks_hz[..., None] + _NEIGHBOURS
    neighbours = np.take_along_axis(power[..., None, :], around, -1) * (around >= 1)
    ratios = (
        np.take_along_axis(power, peaks_hz, -1)
        * (around >= 1).sum(axis=-1)
        / (neighbours.sum(axis=-1) + 1e-20)
    )
    return np.asarray(np.minimum(ratios, MAX_PROMINENCE))
