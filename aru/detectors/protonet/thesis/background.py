"""What is not the target: an excerpt's other segments, the few that stand for all, and a frame model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.excerpts import Box, Excerpt
from aru.detectors.protonet.features import Frames, running_totals, segments_of, spans_ending
from aru.detectors.protonet.thesis.encoder import EMBEDDING_WIDTH, FRAME_WIDTH
from aru.detectors.protonet.thesis.target import ThesisTarget

_HARDEST, _USUAL = 48, 48
# A segment that shares more than this with a call is not clear of it.
_MAX_OVERLAP = 0.25
_BATCH_SEGMENTS = 1024
# The L2 penalty of the frame model.
_PENALTY = 1e-3
_NEWTON_STEPS = 5
_MAX_FRAMES = 400


class EmbeddedExcerpt:
    def __init__(self, excerpt: Excerpt, frames: Floats) -> None:
        self.excerpt = excerpt
        self.totals = running_totals(frames)
        # What follows the last example may hold calls that nobody marked.
        self.known_frames = max((box.end for box in excerpt.boxes if box.label), default=len(frames))

    def segment(self, box: Box) -> Floats:
        return segments_of(self.totals, np.array([box.first]), np.array([box.end - box.first]))


@dataclass(frozen=True)
class Background:
    heard: EmbeddedExcerpt
    starts: Frames
    lengths: Frames
    # The likeness to the target, before that has learned any background.
    likeness: Floats
    lookalikes: int = 0

    def segments(self, chosen: slice) -> Floats:
        return segments_of(self.heard.totals, self.starts[chosen], self.lengths[chosen])

    def similarity_to(self, target: ThesisTarget) -> Floats:
        batches = (slice(at, at + _BATCH_SEGMENTS) for at in range(0, len(self.starts) + 1, _BATCH_SEGMENTS))
        return np.concatenate(
            [target.likeness(self.segments(batch), self.lengths[batch]) for batch in batches]
        )

    def peaks(self, lowest: float = -1) -> Iterator[int]:
        """The most alike first, and then only those clear of the ones before."""
        likeness = self.likeness.copy()
        while likeness.max(initial=-np.inf) >= lowest:
            yield (best := int(likeness.argmax()))
            likeness[~self._clear_of(self.box(best))] = -np.inf

    def box(self, index: int) -> Box:
        return Box(int(self.starts[index]), int(self.starts[index] + self.lengths[index]), "")

    def without(self, boxes: Sequence[Box]) -> "Background":
        kept = np.ones(len(self.starts), bool)
        for box in boxes:
            kept &= self._clear_of(box)
        return Background(self.heard, self.starts[kept], self.lengths[kept], self.likeness[kept])

    def _clear_of(self, box: Box) -> NDArray[np.bool_]:
        shared = np.minimum(self.starts + self.lengths, box.end) - np.maximum(self.starts, box.first)
        return np.asarray(shared < _MAX_OVERLAP * np.minimum(self.lengths, box.end - box.first))


def background_in(heard: EmbeddedExcerpt, target: ThesisTarget, lookalike_from: float) -> Background:
    """People mark some calls and pass over others, so a gap's lookalikes are left out."""
    starts, lengths = spans_ending(target.grid, 0, heard.known_frames)
    background = Background(heard, starts, lengths, np.zeros(len(starts), np.float32)).without(
        heard.excerpt.boxes
    )
    background = replace(background, likeness=background.similarity_to(target))
    lookalikes = (
        [] if heard.excerpt.is_ignored else list(map(background.box, background.peaks(lookalike_from)))
    )
    return replace(background.without(lookalikes), lookalikes=len(lookalikes))


def representatives(backgrounds: Sequence[Background]) -> list[Floats]:
    """The segments most like the target, and an even sample of all."""
    step = max(1, sum(len(background.starts) for background in backgrounds) // _USUAL)
    peaks = [
        (background, index) for background in backgrounds for index in islice(background.peaks(), _HARDEST)
    ]
    hardest = sorted(peaks, key=lambda peak: -peak[0].likeness[peak[1]])[:_HARDEST]
    return [
        *(background.segments(slice(None, None, step)) for background in backgrounds),
        *(peak.segments(slice(index, index + 1)) for peak, index in hardest),
    ]


def highest_likeness(backgrounds: Sequence[Background], target: ThesisTarget) -> float | None:
    return max(
        (
            float(background.similarity_to(target).max())
            for background in backgrounds
            if len(background.starts)
        ),
        default=None,
    )


def frame_model(heard: Sequence[EmbeddedExcerpt], label: str) -> Floats:
    """A logistic regression that tells the frames of a recording's calls from those of its gaps.

    Weights and then a bias; zeros if there are no gaps. Calls and gaps count equally.
    """
    calls, gaps = (
        _thinned(np.concatenate(frames))
        for frames in zip(*(_divided(excerpt, label) for excerpt in heard), strict=True)
    )
    if not len(gaps):
        return np.zeros(FRAME_WIDTH + 1, np.float32)
    # The embedding and the levels each get unit length, so that one penalty suits both.
    views = np.split(calls, [EMBEDDING_WIDTH], axis=1)
    scales = [np.full(view.shape[1], 1 / np.sqrt((view**2).sum(axis=1).mean() + 1e-6)) for view in views]
    scale = np.concatenate([*scales, [1]])
    rows = np.column_stack([np.concatenate([calls, gaps]), np.ones(len(calls) + len(gaps))]) * scale
    is_call = np.arange(len(rows)) < len(calls)
    shares, weights = np.where(is_call, 0.5 / len(calls), 0.5 / len(gaps)), np.zeros(len(scale))
    for _ in range(_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh(rows @ weights / 2)
        curvature = (rows.T * (shares * chances * (1 - chances))) @ rows + _PENALTY * np.eye(len(scale))
        weights -= np.linalg.solve(curvature, rows.T @ (shares * (chances - is_call)) + _PENALTY * weights)
    return np.asarray(weights * scale, np.float32)


def _divided(heard: EmbeddedExcerpt, label: str) -> tuple[Floats, Floats]:
    frames = np.diff(heard.totals[: heard.known_frames + 1], axis=0)
    is_call, is_gap = np.zeros(len(frames), bool), np.ones(len(frames), bool)
    for box in heard.excerpt.boxes:
        is_call[max(0, box.first) : box.end] |= box.label == label
        is_gap[max(0, box.first - 1) : box.end + 1] = False
    return frames[is_call], frames[is_gap]


def _thinned(frames: Floats) -> Floats:
    return frames[:: 1 + len(frames) // _MAX_FRAMES]
