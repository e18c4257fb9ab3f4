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
_CANDIDATE = np.dtype(
    [("first", np.intp), ("end", np.intp), ("target", np.intp), ("log_odds", float), ("doubt", float)]
)


class SegmentOdds(NamedTuple):
    """Segments compete by their log-odds, and only the winner then loses its doubt.

    Otherwise a sound to ignore would pass as a mistimed piece of itself, which is not like it.
    """

    log_odds: NDArray[np.floating]
    doubt: NDArray[np.floating]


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

    def odds(self, totals: Floats, starts: Frames, lengths: Frames) -> SegmentOdds:
        """From the running totals of the frames."""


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
        earlier = self._frames[-self._longest - 2 * MAX_FLANK_FRAMES :]
        self._frames = np.concatenate([earlier, frames]) if len(earlier) else frames
        self._heard += len(frames)
        self._try_until(self._heard - MAX_FLANK_FRAMES)
        return self._pick(final_until=self._tried - self._longest)

    def finish(self) -> list[FoundCall]:
        if self._heard:
            self._try_until(self._heard)
        return self._pick(final_until=self._heard)

    def _try_until(self, end: int) -> None:
        totals, origin = running_totals(self._frames), self._heard - len(self._frames)
        for index, target in enumerate(self._targets):
            starts, lengths = spans_ending(target.grid, self._tried, end)
            tried = np.empty(len(starts), _CANDIDATE)
            tried["first"], tried["end"], tried["target"] = starts, starts + lengths, index
            tried["log_odds"], tried["doubt"] = target.odds(totals, starts - origin, lengths)
            self._pending = np.concatenate([self._pending, tried[tried["log_odds"] > _MIN_LOG_ODDS]])
        self._tried = end

    def _pick(self, final_until: int) -> list[FoundCall]:
        """Best first. A pick is final once no segment still to come can overlap it."""
        pending = self._pending[np.argsort(-self._pending["log_odds"], kind="stable")]
        is_open, stays = np.ones(len(pending), bool), pending["end"] > final_until
        found = []
        while is_open.any():
            first, end, target, log_odds, doubt = pending[is_open.argmax()].item()
            best = FoundCall(first, end, target, log_odds - doubt)
            overlaps = (pending["first"] < best.end) & (pending["end"] > best.first)
            overlaps |= np.abs(pending["first"] - first) < self._targets[target].min_period_frames
            # A call in doubt may be another target's, and so makes way for it.
            is_rival = pending["target"] == target if doubt else self._are_rivals[target][pending["target"]]
            clashes = overlaps & is_rival
            is_open &= ~clashes
            if best.end <= final_until:
                found.append(best)
                stays &= ~clashes
        self._pending = pending[stays]
        return sorted(found)


def search_whole(targets: Sequence[Searchable], batches: Iterable[Floats]) -> list[FoundCall]:
    search = Search(targets)
    return [found for frames in batches for found in search.push(frames)] + search.finish()
