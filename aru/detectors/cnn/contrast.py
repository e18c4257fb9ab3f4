"""The shipped CNNs' front end. It costs one logarithm for each band, and ignores the recorder's gain.

With L the logarithm of a band's power, and M the running mean of L, the two channels are

    L - M                         what has changed, which shows a call over any steady background
    L - (M's mean over bands)     the spectrum's shape, which shows what that background is
"""

import math
from functools import cache

import numpy as np

from aru.audio.windows import Floats

CHANNELS = 2
# How long M remembers.
MEMORY_S = 0.83
GAINS = (0.4, 0.2)
# Bounds the range that int8 has to cover.
LIMITS = (-1.2, 3.6)
# A frame with no band above this is digital silence. It gives zeros and stays out of M, which it would
# otherwise drag so low that the sound after it were all at the upper limit.
SOUNDING_POWER = 1e-13
_SOUNDING_LOG = math.log(SOUNDING_POWER)
SETTINGS = {
    "contrast_memory_s": MEMORY_S,
    "contrast_gains": list(GAINS),
    "contrast_limits": list(LIMITS),
    "sounding_power": SOUNDING_POWER,
}
# Keeps M finite when nothing has sounded for long.
MIN_WEIGHT = 1e-20


def smoothing(hop_frames: int) -> float:
    """The share of M that each frame replaces."""
    return 1 / (MEMORY_S * 2 * hop_frames)


class Contrast:
    """The front end for one stream.

    M is a weighted sum over the sum of its weights, so it needs no starting value.
    """

    def __init__(self, hop_frames: int) -> None:
        self._intake, self._decay = _weights(hop_frames)
        self._sums: Floats | float = 0.0

    def push(self, bands: Floats) -> Floats:
        """From band power by (..., frame, band) to (..., frame, band, channel)."""
        return self.push_logs(np.log(bands))

    def push_logs(self, logs: Floats) -> Floats:
        # Each hop's product takes the weights along, as one more column.
        sums = np.ones((*logs.shape[:-1], logs.shape[-1] + 1), np.float32)
        sums[..., :-1] = logs
        # One loud band settles nearly every frame.
        is_silent = logs[..., 0] <= _SOUNDING_LOG
        is_silent[is_silent] = ~(logs[is_silent] > _SOUNDING_LOG).any(axis=-1)
        sums[is_silent] = 0
        sums = self._running(sums)
        means = sums[..., :-1] / (sums[..., -1:] + MIN_WEIGHT)
        channels = np.empty((*logs.shape, CHANNELS), np.float32)
        for channel, base in enumerate((means, means.mean(axis=-1, keepdims=True))):
            channels[..., channel] = (logs - base) * GAINS[channel]
        channels[is_silent] = 0
        return np.clip(channels, *LIMITS, out=channels)

    def _running(self, values: Floats) -> Floats:
        """Running sums, a hop at a time, which spares a Python loop over the frames."""
        sums = np.empty_like(values)
        for start in range(0, values.shape[-2], hop_frames := len(self._intake)):
            given, hop = (array[..., start : start + hop_frames, :] for array in (values, sums))
            count = hop.shape[-2]
            np.matmul(self._intake[:count, :count], given, out=hop)
            hop += self._decay[:count] * self._sums
            self._sums = hop[..., -1:, :]
        return sums


@cache
def _weights(hop_frames: int) -> tuple[Floats, Floats]:
    """For each frame of a hop: what it takes from each of them, and what is left of the hops before."""
    ages, kept = np.arange(hop_frames)[:, None] - np.arange(hop_frames), 1 - smoothing(hop_frames)
    return np.tril((1 - kept) * kept**ages).astype(np.float32), (kept ** (1 + ages[:, :1])).astype(np.float32)
