"""The bank: embeddings of other birds and noise, against which every target's scores are set.

A score says how seldom the bank holds anything so like the target. Its odds treble with each tenfold fall
in those false calls, so 0.5 means 100 an hour, 0.75 means 10, and 0.9 means 1.
"""

from collections.abc import Mapping
from heapq import nlargest
from math import log
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import ROW_FRAMES, ROW_WIDTH, SETTING, frames_in
from aru.detectors.protonet.features import FRAMES_PER_S, Frames, running_totals
from aru.detectors.protonet.likeness import Similarity

SOUND_FRAMES = 12 * ROW_FRAMES
BANK_ARRAYS = ("bank", "bank_steps")
EVEN_FALSE_CALLS_PER_HOUR = 100
_LOG_ODDS_PER_LOG_RARITY = log(3) / log(10)
# This many of the bank's closest matches are used to fit the tail of the distribution of closeness.
_MATCHES = 60
_MIN_SPREAD = 0.04
_ROWS_AT_ONCE = 20 * SOUND_FRAMES // ROW_FRAMES
# Values are rounded to this share of their deviation. A segment's mean hides that, and the file is small.
_STEP_SHARE = 0.9


class Calibration(NamedTuple):
    # The closeness that scores 0.5, and the rise in it that makes false calls e times as rare.
    even_closeness: float
    spread: float

    @property
    def log_odds_per_closeness(self) -> float:
        return _LOG_ODDS_PER_LOG_RARITY / self.spread

    def log_odds(self, closeness: Floats) -> Floats:
        return (closeness - self.even_closeness) * self.log_odds_per_closeness


def false_calls_per_hour(score: float) -> float:
    return float(EVEN_FALSE_CALLS_PER_HOUR * ((1 - score) / score) ** (1 / _LOG_ODDS_PER_LOG_RARITY))


def bank_arrays(rows: Floats) -> dict[str, NDArray[Any]]:
    halves = np.split(rows, [ROW_WIDTH - SETTING.width], axis=1)
    steps = np.concatenate([np.full(half.shape[1], _STEP_SHARE * half.std()) for half in halves])
    # Transposed, neighbouring numbers are alike, and so compress well.
    codes = np.rint(rows / steps).clip(-127, 127).astype(np.int8).T.copy()
    return {"bank": codes, "bank_steps": steps.astype(np.float32)}


def calibrate(arrays: Mapping[str, NDArray[Any]], likeness: Similarity, lengths: Frames) -> Calibration:
    """Fit a target's scale of scores to its closest matches in the bank, which `arrays` hold."""
    rows = arrays["bank"].T
    # Each of the bank's sounds is short. For longer calls it stands for a sound as long as they are.
    slowing = max(1.0, lengths.min() / (SOUND_FRAMES / 2))
    best: list[float] = []
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        totals = running_totals(frames_in(rows[first : first + _ROWS_AT_ONCE] * arrays["bank_steps"]))
        for peak in likeness.peaks(totals, np.rint(lengths / slowing).astype(np.intp)):
            if len(best) == _MATCHES and peak.closeness < best[-1]:
                break
            best = nlargest(_MATCHES, [*best, peak.closeness - peak.doubt])
    spread = max(_MIN_SPREAD, fmean(best) - best[-1])
    per_hour = len(best) * 3600 / (slowing * len(rows) * ROW_FRAMES / FRAMES_PER_S)
    return Calibration(best[-1] + spread * log(per_hour / EVEN_FALSE_CALLS_PER_HOUR), spread)
