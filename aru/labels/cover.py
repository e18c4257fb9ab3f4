"""The time that a set of spans covers, counting overlaps once."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Far below a sample, and above what sums of times lose to floating point.
ROUNDING_S = 1e-7
# Tables give seconds to six decimals.
TOUCHING_S = 1e-4


class Cover:
    """Spans of time, sorted and merged wherever they overlap or touch."""

    def __init__(self, spans: Iterable[tuple[float, float]]) -> None:
        self.spans: list[tuple[float, float]] = []
        for start_s, end_s in sorted(spans):
            if self.spans and start_s <= self.spans[-1][1] + TOUCHING_S:
                start_s, earlier_end_s = self.spans.pop()
                end_s = max(end_s, earlier_end_s)
            if end_s > start_s:
                self.spans.append((start_s, end_s))

    def within(self, first_s: float, last_s: float) -> Iterator[tuple[float, float]]:
        for index in range(bisect_right(self.spans, first_s, key=itemgetter(1)), len(self.spans)):
            start_s, end_s = self.spans[index]
            if start_s >= last_s:
                return
            yield max(start_s, first_s), min(end_s, last_s)

    def seconds(self, first_s: float, last_s: float) -> float:
        return sum(end_s - start_s for start_s, end_s in self.within(first_s, last_s))

    @property
    def total_s(self) -> float:
        return sum(end_s - start_s for start_s, end_s in self.spans)

    def seconds_in(self, spans_s: ArrayLike) -> NDArray[np.float64]:
        """`seconds` for many (start, end) at once."""
        spans = _pairs(spans_s)
        if not self.spans:
            return np.zeros(len(spans))
        covered_s = _pairs(np.interp(spans, *self._covered_by_edge_s))
        return covered_s[:, 1] - covered_s[:, 0]

    @cached_property
    def _covered_by_edge_s(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        edges_s = _pairs(self.spans)
        lengths_s = edges_s[:, 1] - edges_s[:, 0]
        totals_s = np.cumsum(lengths_s)
        return edges_s.ravel(), np.column_stack([totals_s - lengths_s, totals_s]).ravel()

    def holds(self, first_s: float, last_s: float) -> bool:
        return self.seconds(first_s, last_s) > max(0, last_s - first_s - TOUCHING_S)

    def shifted(self, shift_s: float) -> "Cover":
        return Cover((start_s + shift_s, end_s + shift_s) for start_s, end_s in self.spans)

    def shared_with(self, other: "Cover") -> "Cover":
        return Cover(part for span in self.spans for part in other.within(*span))

    def without(self, other: "Cover") -> "Cover":
        kept: list[tuple[float, float]] = []
        for start_s, end_s in self.spans:
            edges_s = [start_s, *(edge for span in other.within(start_s, end_s) for edge in span), end_s]
            kept += zip(edges_s[::2], edges_s[1::2], strict=True)
        return Cover(kept)


def _pairs(spans_s: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(spans_s, np.float64).reshape(-1, 2)
