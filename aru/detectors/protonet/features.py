"""The protonet's band power every 10 ms, and the parts of a segment."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aru.audio.windows import RATE_HZ, Floats
from aru.model.feature_settings import spectrogram_settings
from aru.model.spectrogram import BAND_EDGE_BINS, BIN_HZ, Framing, SpectrumStream, band_power

FRAMING = Framing(frame_samples=320, step_samples=160)
FRAMES_PER_S = RATE_HZ // FRAMING.step_samples
HOP_FRAMES = FRAMING.frames_per_hop

MIN_CALL_FRAMES = 3
MAX_FLANK_FRAMES = 10
# A segment is a flank, three thirds and a flank. The flanks tell a whole call from a piece of one.
PART_WEIGHTS = np.array([0.7, 1, 1, 1, 0.7], np.float32)
# Each edge of a part lies so many thirds, and so many flanks, from the start.
_EDGE_THIRDS, _EDGE_FLANKS = np.array([[0, 0, 1, 2, 3, 3], [-1, 0, 0, 0, 0, 1]])
# Steady noise is about this far over its own floor.
_NOISE_DB = 2.5
_IN_BAND_WEIGHT = 0.25

SEGMENT_SETTINGS = {
    **spectrogram_settings(FRAMING),
    "max_flank_frames": MAX_FLANK_FRAMES,
    "part_weights": PART_WEIGHTS.astype(float).round(6).tolist(),
}

Frames = NDArray[np.intp]
# The first frame, and the one after the last.
FrameSpan = tuple[int, int]
# For each length of segment to try, the frames from one start to the next.
Grid = Mapping[int, int]


class BandStream:
    """Band power half a second at a time. Frame `i` is centred on the `i`th 10 ms."""

    def __init__(self) -> None:
        self._spectra = SpectrumStream(FRAMING)
        self._lead = np.zeros((FRAMING.frame_samples - FRAMING.step_samples) // 2, np.float32)
        self.samples = 0
        list(self._spectra.push(self._lead))

    def push(self, samples: Floats) -> Iterator[Floats]:
        self.samples += len(samples)
        return map(band_power, self._spectra.push(samples))

    def finish(self) -> list[Floats]:
        return [band_power(power) for power in (*self._spectra.push(self._lead), self._spectra.finish())]


def bands_of(samples: Floats) -> Floats:
    stream = BandStream()
    return np.concatenate([*stream.push(samples), *stream.finish()])


def span_frames(start_s: float, end_s: float) -> FrameSpan:
    """A very short call is widened around its middle."""
    length = max(MIN_CALL_FRAMES, round((end_s - start_s) * FRAMES_PER_S))
    first = max(0, round((start_s + end_s) / 2 * FRAMES_PER_S - length / 2))
    return first, first + length


def part_edges(starts: ArrayLike, lengths: ArrayLike) -> Frames:
    """The six frames that bound each segment's parts, on a new last axis."""
    first, length = np.asarray(starts)[..., None], np.asarray(lengths)[..., None]
    flank = np.minimum(np.maximum(length // 3, 2), MAX_FLANK_FRAMES)
    edges: Frames = first + (length * _EDGE_THIRDS + 1) // 3 + flank * _EDGE_FLANKS
    return edges


def spans_ending(grid: Grid, after: int, until: int) -> tuple[Frames, Frames]:
    """The starts and lengths of the segments to try."""
    starts = {}
    for length, step in grid.items():
        starts[length] = np.arange(max(0, (after - length) // step + 1), (until - length) // step + 1) * step
    return np.concatenate(list(starts.values())), np.repeat(list(starts), list(map(len, starts.values())))


def running_totals(frames: Floats) -> Floats:
    totals = np.zeros((len(frames) + 1, frames.shape[1]), np.float32)
    np.cumsum(frames, axis=0, out=totals[1:])
    return totals


def segments_of(totals: Floats, starts: Frames, lengths: Frames) -> Floats:
    """(segment, part, value): the mean frame of each part. A flank beyond the frames is zero."""
    edges = part_edges(starts, lengths).clip(0, len(totals) - 1)
    means: Floats = np.diff(totals[edges], axis=1)
    means /= np.diff(edges).clip(1).astype(np.float32)[..., None]
    return means


def band_weights_in(spectrum_db: Floats) -> Floats:
    """How much of a call lies in each band, up to 1, from its mean level over the floor."""
    smoothed = np.convolve((spectrum_db - _NOISE_DB).clip(0.01), [1, 2, 1], "same")
    return np.asarray(smoothed / smoothed.max(), np.float32)


def band_hz(band_weights: Floats) -> tuple[float, float]:
    bands = np.flatnonzero(band_weights >= _IN_BAND_WEIGHT)
    return float(BAND_EDGE_BINS[bands[0]] * BIN_HZ), float(BAND_EDGE_BINS[bands[-1] + 1] * BIN_HZ)


def unit(vectors: Floats) -> Floats:
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / (norms[..., None] + 1e-6), np.float32)
