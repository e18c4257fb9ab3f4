"""Find the calls in a stream of frames: try segments of every length, and keep the best that do not clash."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.features import MAX_FLANK_FRAMES, Frames, Grid, running_totals, spans_ending, unit
from aru.model.operations import Operations

# Under this, a segment would score less than 0.01.
_MIN_LOG_ODDS = -5
# Targets whose bands are less alike than this can call at the same time.
_SHARED_BAND = 0.5
_CANDIDATE = np.dtype([("first", np.intp), ("end", np.intp), ("target", np.intp), ("log_odds", float)])


class Searchable(Protocol):
    """A target, of either design."""

    # Calls that start closer together than this are one.
    min_period_frames: ClassVar[int]

    @property
    def label(self) -> str: ...

    @property
    def grid(self) -> Grid: ...

    @property
    def band_weights(self) -> Floats: ...

    @property
    def segment_operations(self) -> Operations: ...

    def log_odds(self, totals: Floats, starts: Frames, lengths: Frames) -> NDArray[np.floating]:
        """Of many segments, from the running totals of the frames."""

    def doubt(self, totals: Floats, first: int, end: int) -> float:
        """The log-odds that a segment loses for being like a sound to ignore, once it has beaten the others.

        Were they lost before, such a sound would pass as a mistimed piece of itself, which is not like it.
        """


class FoundCall(NamedTuple):
    first: int
    end: int
    target: int
    log_odds: float


def score_of(log_odds: float) -> float:
    return float(0.5 + 0.5 * np.tanh(log_odds / 2))


class Search:
    """Holds only as many frames as the longest segment needs."""

    def __init__(self, targets: Sequence[Searchable]) -> None:
        self._targets = targets
        bands = unit(np.array([target.band_weights for target in targets]))
        self._are_rivals = bands @ bands.T > _SHARED_BAND
        self._longest = max(max(target.grid) for target in targets)
        self._frames = np.empty((0, 0), np.float32)
        self._heard = self._tried = 0
        self._pending = np.empty(0, _CANDIDATE)

    @property
    def settled(self) -> int:
        """Every call that starts before this frame has been given."""
        return self._tried - 2 * self._longest

    def push(self, frames: Floats) -> list[FoundCall]:
        if not len(frames):
            return []
        # A pending segment may end as long ago as the longest lasts.
        earlier = self._frames[-2 * (self._longest + MAX_FLANK_FRAMES) :]
        self._frames = np.concatenate([earlier, frames]) if len(earlier) else frames
        self._heard += len(frames)
        end = self._heard - MAX_FLANK_FRAMES
        return self._search_until(end, final_until=end - self._longest)

    def finish(self) -> list[FoundCall]:
        return self._search_until(self._heard, final_until=self._heard) if self._heard else []

    def _search_until(self, end: int, final_until: int) -> list[FoundCall]:
        totals, origin = running_totals(self._frames), self._heard - len(self._frames)
        candidates = [self._pending]
        for index, target in enumerate(self._targets):
            starts, lengths = spans_ending(target.grid, self._tried, end)
            tried = np.empty(len(starts), _CANDIDATE)
            tried["first"], tried["end"], tried["target"] = starts, starts + lengths, index
            tried["log_odds"] = target.log_odds(totals, starts - origin, lengths)
            candidates.append(tried.compress(tried["log_odds"] > _MIN_LOG_ODDS))
        self._pending, self._tried = np.concatenate(candidates), end
        return self._pick(totals, origin, final_until)

    def _pick(self, totals: Floats, origin: int, final_until: int) -> list[FoundCall]:
        """Best first. A pick is final once no segment still to come can overlap it."""
        pending = self._pending.take(np.argsort(-self._pending["log_odds"], kind="stable"))
        firsts, ends, targets = (pending[name].copy() for name in ("first", "end", "target"))
        is_open, stays = np.ones(len(pending), bool), ends > final_until
        found = []
        while is_open.any():
            first, end, index, log_odds = pending[is_open.argmax()].item()
            target = self._targets[index]
            doubt = target.doubt(totals, first - origin, end - origin)
            overlaps = (firsts < end) & (ends > first) | (np.abs(firsts - first) < target.min_period_frames)
            # A call that is like a sound to ignore may be another target's, so it suppresses only its own.
            clashes = overlaps & (targets == index if doubt else self._are_rivals[index][targets])
            is_open &= ~clashes
            if end <= final_until:
                found.append(FoundCall(first, end, index, log_odds - doubt))
                stays &= ~clashes
        self._pending = pending.compress(stays)
        return sorted(found)


def search_whole(targets: Sequence[Searchable], batches: Iterable[Floats]) -> list[FoundCall]:
    search = Search(targets)
    return [found for frames in batches for found in search.push(frames)] + search.finish()
