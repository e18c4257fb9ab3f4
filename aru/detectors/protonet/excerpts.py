"""Stretches of band power that hold examples, or only background."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FRAMES_PER_S, HOP_FRAMES, MIN_CALL_FRAMES

# Enough for PCEN to settle, and to learn the background from.
_LEAD_FRAMES = 10 * FRAMES_PER_S
_CALL_RANGE_DB, _NOISE_DB = 20.0, 12.0
# Notes closer than this are one call.
_PAUSE_FRAMES = 15


@dataclass(frozen=True, slots=True, order=True)
class Mark:
    first: int
    end: int
    # The target's name; empty for a sound that is neither an example nor background.
    label: str


@dataclass(frozen=True)
class Excerpt:
    bands: Floats
    marks: Sequence[Mark] = ()
    source: str = ""
    # The frame of the source at which `bands` starts.
    origin: int = 0
    # Whether the user says that it holds no target.
    is_ignored: bool = False


def around(bands: Floats, marks: Sequence[Mark], source: str = "") -> Iterator[Excerpt]:
    """Each example with the time that leads up to it. What follows the last may hold unmarked calls."""
    spans: list[list[int]] = []
    for mark in sorted(mark for mark in marks if mark.label):
        first = max(0, mark.first - _LEAD_FRAMES) // HOP_FRAMES * HOP_FRAMES
        if not spans or first > spans[-1][1]:
            spans.append([first, 0])
        spans[-1][1] = max(spans[-1][1], mark.end)
    for first, end in spans:
        near = [Mark(each.first - first, each.end - first, each.label) for each in sorted(marks)]
        inside = [each for each in near if each.end > 0 and each.first < end - first]
        yield Excerpt(bands[first : end + HOP_FRAMES], inside, source, first)


def of_clip(bands: Floats, label: str, source: str) -> Excerpt:
    """The clip's loudest call. A clip may be cut tight, so it is set in noise at the level of its floor."""
    lows = np.sort(bands, axis=0)[len(bands) // 4]
    # A steady note would pass for the floor of its own bands.
    floor = np.minimum(1.5 * lows, 3 * np.median(sliding_window_view(np.pad(lows, 8, "edge"), 17), axis=1))
    level_db = 10 * np.log10((bands / floor).max(axis=1))
    loud = np.flatnonzero(
        level_db >= min(max(level_db.max() - _CALL_RANGE_DB, _NOISE_DB), level_db.max() - 3)
    )
    calls = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_FRAMES) + 1)
    call = max(calls, key=lambda frames: level_db[frames].max()) + FRAMES_PER_S
    mark = Mark(int(call[0]), int(max(call[-1] + 1, call[0] + MIN_CALL_FRAMES)), label)
    noise = hiss(floor, FRAMES_PER_S)
    return Excerpt(np.concatenate([noise, bands, noise]), [mark], source, -FRAMES_PER_S)


def to_ignore(bands: Floats) -> Iterator[Excerpt]:
    for first in range(0, len(bands), 3 * _LEAD_FRAMES):
        yield Excerpt(bands[first : first + 3 * _LEAD_FRAMES], is_ignored=True)


def hiss(floor: Floats, frames: int) -> Floats:
    return np.asarray(floor * np.random.default_rng(0).gamma(3, 1 / 3, (frames, len(floor))), np.float32)
