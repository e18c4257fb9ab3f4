"""The rule for what is kept: each half second that lies in a flagged window, or within its padding."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import HOP_S, WINDOW_S

PADDING_S = 1.0
PADDING_HOPS = round(PADDING_S / HOP_S)
WINDOW_HOPS = round(WINDOW_S / HOP_S)
# How many consecutive windows can each keep one half second.
REACH_WINDOWS = WINDOW_HOPS + 2 * PADDING_HOPS


def highest_in_reach(scores: NDArray[Any]) -> NDArray[Any]:
    """For each half second, the best score of the windows that would keep it."""
    padded = np.pad(scores, REACH_WINDOWS // 2)
    return reduce(np.maximum, (padded[shift:][: len(scores) + 1] for shift in range(REACH_WINDOWS)))


def without_padding(start_s: float, end_s: float, ends_recording: bool) -> tuple[float, float]:
    """The likely span of a segment's flagged windows. At a recording's ends there may be no padding."""
    first_s, last_s = start_s + PADDING_S * (start_s > 0), end_s - PADDING_S * (not ends_recording)
    # A segment holds at least one flagged window, even if a fault cut its padding short.
    missing_s = max(0, WINDOW_S - (last_s - first_s)) / 2
    return max(start_s, first_s - missing_s), min(end_s, last_s + missing_s)
