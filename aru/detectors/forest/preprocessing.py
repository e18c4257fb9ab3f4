"""The thesis's band limit, activity gate and noise reduction (3.1.2), applied to spectra."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.spectrogram import BAND_HZ, BIN_HZ, bins_between

BAND_LIMIT = bins_between(800, BAND_HZ[1])

GATE_SHARE = 0.02
GATE_STEP_FRAMES = 5

KEPT_FILTERS = 3
REDUCTION_FRAMES = 25
# Twenty sixth-octave filters around 2 kHz, the first cut by the band limit.
FILTER_EDGE_BINS = np.maximum(
    np.round(2000 * 2 ** ((np.arange(-8, 13) - 0.5) / 6) / BIN_HZ).astype(np.intp), BAND_LIMIT.start
)
_BINS_PER_FILTER = np.diff(FILTER_EDGE_BINS)


def active_frames(in_band_power: Floats, total_power: Floats) -> NDArray[np.bool_]:
    """Which frames pass the gate, by (window, frame): in-band share over 0.1 s, then a median of five."""
    margins = in_band_power - np.float32(GATE_SHARE) * total_power
    margin = margins.reshape(len(margins), -1, GATE_STEP_FRAMES).sum(axis=2)
    steps = np.arange(margin.shape[1])
    passed = margin + margin.take(steps + 1, axis=1, mode="clip") > 0
    votes = passed.take(steps[:, None] + np.arange(-2, 3), axis=1, mode="clip").sum(axis=2)
    return np.repeat(votes >= 3, GATE_STEP_FRAMES, axis=1)


class NoiseReducer:
    """Keeps, in each frame, the three filters with the most power per bin over the last 0.25 s."""

    def __init__(self) -> None:
        self._recent = np.zeros((REDUCTION_FRAMES - 1, len(_BINS_PER_FILTER)), np.float32)

    def push(self, power: Floats) -> tuple[Floats, Floats]:
        """The reduced spectra, and the lowest frequency that each still holds."""
        density = np.add.reduceat(power, FILTER_EDGE_BINS, axis=1)[:, :-1] / _BINS_PER_FILTER
        history = np.concatenate([self._recent, density.astype(np.float32)])
        self._recent = history[len(power) :]
        recent = reduce(np.add, (history[age : age + len(power)] for age in range(REDUCTION_FRAMES)))
        strongest = np.argsort(-recent, axis=1, kind="stable")[:, :KEPT_FILTERS]

        kept = np.zeros(recent.shape, np.float32)
        np.put_along_axis(kept, strongest, 1, axis=1)
        span = slice(FILTER_EDGE_BINS[0], FILTER_EDGE_BINS[-1])
        reduced = np.zeros_like(power)
        reduced[:, span] = power[:, span] * np.repeat(kept, _BINS_PER_FILTER, axis=1)
        return reduced, (FILTER_EDGE_BINS[strongest.min(axis=1)] * BIN_HZ).astype(np.float32)
