"""Find the calls in a stream of frames: try segments of every length, and keep the best that do not clash."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import FRAME_WIDTH
from aru.detectors.protonet.features import MAX_FLANK_FRAMES
from aru.detectors.protonet.target import Target, running_totals, segments_of, spans_ending, unit

# A segment this far under its threshold would score less than 0.01.
_MIN_MARGIN = -0.4
# Targets whose bands are less alike than this can call at the same time.
_SHARED_BAND = 0.5
_CANDIDATE = np.dtype([("first", np.intp), ("end", np.intp), ("target", np.intp), ("margin", np.float32)])


class Found(NamedTuple):
    first: int
    end: int
    target: int
    # Of its likeness over the target's threshold.
    margin: float


class Search:
    """Holds only as many frames as the longest segment needs."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self._targets = targets
        bands = unit(np.array([target.band_weights for target in targets]))
        self._are_rivals = bands @ bands.T > _SHARED_BAND
        self._longest = max(int(target.lengths.max()) for target in targets)
        self._frames = np.empty((0, FRAME_WIDTH), np.float32)
        self._heard = self._tried = 0
        self._pending = np.empty(0, _CANDIDATE)

    @property
    def settled(self) -> int:
        """Every call that starts before this frame has been given."""
        return self._tried - 2 * self._longest

    def push(self, frames: Floats) -> list[Found]:
        self._frames = np.concatenate([self._frames[-self._longest - 2 * MAX_FLANK_FRAMES :], frames])
        self._heard += len(frames)
        self._try_until(self._heard - MAX_FLANK_FRAMES)
        return self._pick(final_until=self._tried - self._longest)

    def finish(self) -> list[Found]:
        self._try_until(self._heard)
        return self._pick(final_until=self._heard)

    def _try_until(self, end: int) -> None:
        totals, origin = running_totals(self._frames), self._heard - len(self._frames)
        for index, target in enumerate(self._targets):
            starts, lengths = spans_ending(target.lengths.tolist(), self._tried, end)
            tried = np.empty(len(starts), _CANDIDATE)
            tried["first"], tried["end"], tried["target"] = starts, starts + lengths, index
            tried["margin"] = target.likeness(segments_of(totals, starts - origin, lengths), lengths)
            tried["margin"] -= target.threshold
            self._pending = np.concatenate([self._pending, tried[tried["margin"] > _MIN_MARGIN]])
        self._tried = end

    def _pick(self, final_until: int) -> list[Found]:
        """Best first. A pick is final once no segment still to come can overlap it."""
        pending = self._pending[np.argsort(-self._pending["margin"], kind="stable")]
        is_open, stays = np.ones(len(pending), bool), pending["end"] > final_until
        found = []
        while is_open.any():
            best = Found(*pending[is_open.argmax()].item())
            overlaps = (pending["first"] < best.end) & (pending["end"] > best.first)
            clashes = overlaps & self._are_rivals[best.target][pending["target"]]
            is_open &= ~clashes
            if best.end <= final_until:
                found.append(best)
                stays &= ~clashes
        self._pending = pending[stays]
        return sorted(found)
