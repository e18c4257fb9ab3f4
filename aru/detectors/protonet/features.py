"""The protonet's band power every 10 ms, its level over the floor, and the parts of a segment."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.feature_settings import spectrogram_settings
from aru.detectors.pcen import CEILING
from aru.detectors.spectrogram import Framing, SpectrumStream, band_power

FRAMING = Framing(frame_samples=320, step_samples=160)
FRAMES_PER_S = RATE_HZ // FRAMING.step_samples
HOP_FRAMES = FRAMING.frames_per_hop
# A frame's embedding depends on this many frames either side.
CONTEXT_FRAMES = 5

MIN_CALL_FRAMES = 3
MAX_FLANK_FRAMES = 10
# A segment is a flank, three thirds and a flank. The flanks tell a whole call from a piece of one.
PART_WEIGHTS = np.array([0.7, 1, 1, 1, 0.7], np.float32)

# The share of the way to a batch's lower quartile that the floor moves. Rising slowly spares long calls.
_RISE, _FALL = 0.08, 0.6

SETTINGS = {
    **spectrogram_settings(FRAMING),
    "pcen_ceiling": CEILING,
    "floor_rise": _RISE,
    "floor_fall": _FALL,
    "context_frames": CONTEXT_FRAMES,
    "max_flank_frames": MAX_FLANK_FRAMES,
    "part_weights": PART_WEIGHTS.astype(float).round(6).tolist(),
}

Frames = NDArray[np.intp]
# The first frame, and the one after the last.
FrameSpan = tuple[int, int]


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
    length = np.asarray(lengths)
    flank = np.clip(length // 3, 2, MAX_FLANK_FRAMES)
    offsets = [-flank, 0 * length, (length + 1) // 3, (2 * length + 1) // 3, length, length + flank]
    edges: Frames = np.asarray(starts)[..., None] + np.stack(offsets, axis=-1)
    return edges


class RunningFloor:
    def __init__(self) -> None:
        self._floor_db: Floats | None = None

    def push(self, bands: Floats) -> Floats:
        """Takes half a second of band power at a time."""
        if not len(bands):
            return bands
        levels_db = 10 * np.log10(bands)
        low_db = np.sort(levels_db, axis=0)[len(bands) // 4]
        last_db = low_db if self._floor_db is None else self._floor_db
        share = np.where(low_db < last_db, _FALL, _RISE).astype(np.float32)
        self._floor_db = last_db + share * (low_db - last_db)
        return np.asarray(np.maximum(levels_db - self._floor_db, 0), np.float32)
