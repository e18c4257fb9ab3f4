"""Stretches of band power that hold examples, or only background."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FRAMES_PER_S, HOP_FRAMES, MIN_CALL_FRAMES, FrameSpan
from aru.text import table

# Enough to learn the background from.
_LEAD_FRAMES = 10 * FRAMES_PER_S
_CALL_RANGE_DB, _NOISE_DB = 20.0, 12.0
# Notes closer than this are one call.
_PAUSE_FRAMES = 15


@dataclass(frozen=True, slots=True, order=True)
class Box:
    first: int
    end: int
    # The target's name; empty for a sound that is neither an example nor background.
    label: str


@dataclass(frozen=True)
class Excerpt:
    bands: Floats
    boxes: Sequence[Box] = ()
    source: str = ""
    # The frame of the source at which `bands` starts.
    origin: int = 0
    # Where the user says that there is no target.
    ignored: Sequence[FrameSpan] = ()
    # Of a marked clip: the recording that it was cut from, and the targets that it was found not to hold.
    recording: str = ""
    absent: Sequence[str] = ()

    @property
    def is_ignored(self) -> bool:
        return (0, len(self.bands)) in self.ignored


def around(bands: Floats, boxes: Sequence[Box], source: str = "") -> Iterator[Excerpt]:
    """Each example with the time that leads up to it. What follows the last may hold unmarked calls."""
    spans: list[list[int]] = []
    for box in sorted(box for box in boxes if box.label):
        first = max(0, box.first - _LEAD_FRAMES) // HOP_FRAMES * HOP_FRAMES
        if not spans or first > spans[-1][1]:
            spans.append([first, 0])
        spans[-1][1] = max(spans[-1][1], box.end)
    for first, end in spans:
        near = [Box(boxe.first - first, boxe.end - first, boxe.label) for boxe in sorted(boxes)]
        inside = [nearby for nearby in near if nearby.end > 0 and nearby.first < end - first]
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
    box = Box(int(call[0]), int(max(call[-1] + 1, call[0] + MIN_CALL_FRAMES)), label)
    noise = hiss(floor, FRAMES_PER_S)
    return Excerpt(np.concatenate([noise, bands, noise]), [box], source, -FRAMES_PER_S)


def to_ignore(bands: Floats, source: str) -> Iterator[Excerpt]:
    for first in range(0, len(bands), 3 * _LEAD_FRAMES):
        piece = bands[first : first + 3 * _LEAD_FRAMES]
        yield Excerpt(piece, source=source, origin=first, ignored=[(0, len(piece))])


def around_ignored(bands: Floats, spans: Sequence[FrameSpan], source: str) -> Iterator[Excerpt]:
    for excerpt in around(bands, [Box(*span, "other") for span in spans], source):
        inside = [(max(0, box.first), min(box.end, len(excerpt.bands))) for box in excerpt.boxes]
        yield replace(excerpt, boxes=(), ignored=inside)


def hiss(floor: Floats, frames: int) -> Floats:
    return np.asarray(floor * np.random.default_rng(0).gamma(3, 1 / 3, (frames, len(floor))), np.float32)


def examples_table(
    examples: Iterable[tuple[float | None, tuple[float, float], str]], threshold: float
) -> list[str]:
    """For a model's card. Each example is its held-out score, its span in seconds, and its recording."""
    rows = [("Held out", "Start s", "End s", "Recording")]
    for score, (start_s, end_s), source in examples:
        remark = "  <- missed by the others: check it" if score is not None and score < threshold else ""
        rows.append(
            ("-" if score is None else f"{score:.2f}", f"{start_s:.2f}", f"{end_s:.2f}", source + remark)
        )
    return table(rows, ">>><", indent=2)
