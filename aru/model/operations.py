"""Counts of arithmetic, and those of a frame's spectrum, bands and front end as the C runtime does them."""

from typing import NamedTuple

from aru.model.spectrogram import BANDS, Framing

LOGARITHM, EXPONENTIAL = 6, 8
# For each band. Besides its logarithms and powers: smoothing, alpha, gain, root and quantising.
PCEN_MULTIPLY_ADDS = 2 * LOGARITHM + 2 * EXPONENTIAL + 5
# For each band. Besides its logarithm: its mean, and the gain of each channel.
CONTRAST_MULTIPLY_ADDS = LOGARITHM + 3


class Operations(NamedTuple):
    """The arithmetic of one window of a running stream, which brings half a second of new audio."""

    comparisons: int
    multiply_adds: int


def frame_multiply_adds(framing: Framing, bands: int = BANDS) -> int:
    points = framing.fft_samples // 2
    # A radix-4 pass rotates three points in four, and a radix-2 pass one in two, at four products each.
    turns = 2 * (3 * points // 4) + (3 * points // 4 if points == 256 else points // 2)
    # Each pair of bins takes one rotation and two squared magnitudes.
    untangling = (points // 2 + 1) * 8
    return framing.frame_samples * (1 + bool(framing.pre_emphasis)) + 4 * turns + untangling + bands
