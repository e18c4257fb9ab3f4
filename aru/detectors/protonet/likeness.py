"""How like a target's examples a segment is, as a cosine between their embeddings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import DETAIL, SETTING
from aru.detectors.protonet.features import PART_WEIGHTS, Frames, Grid, part_edges, spans_ending, unit

_DETAILS_WIDTH = len(PART_WEIGHTS) * DETAIL.width
SEGMENT_WIDTH = _DETAILS_WIDTH + SETTING.width
# These two halves of an embedding count equally, whatever their sizes.
_DETAILS, _SETTING = slice(_DETAILS_WIDTH), slice(_DETAILS_WIDTH, None)
_DOUBT_WEIGHT = 3
_STEPS_PER_LENGTH = 6
_BATCH_SEGMENTS = 256


class Peak(NamedTuple):
    first: int
    end: int
    closeness: float
    doubt: float


class Embeddings(NamedTuple):
    """Both are (part, segment, value). With each part in one piece of memory, a search is far faster."""

    # The mean detail of each of a segment's parts.
    details: Floats
    # The mean setting of the whole segment, as one part.
    setting: Floats

    @classmethod
    def from_rows(cls, rows: Floats) -> "Embeddings":
        details = rows[:, _DETAILS].reshape(len(rows), len(PART_WEIGHTS), DETAIL.width)
        return cls(details.swapaxes(0, 1), rows[None, :, _SETTING])

    def rows(self) -> Floats:
        """(segment, value), as a model file holds them."""
        return np.hstack([*self.details, *self.setting])


def embeddings_of(totals: Floats, starts: Frames, lengths: Frames) -> Embeddings:
    """From the running totals of the frames."""
    edges = np.minimum(np.maximum(part_edges(starts, lengths).T, 0, order="C"), len(totals) - 1)
    return Embeddings(
        _means(totals[:, : DETAIL.width], edges), _means(totals[:, DETAIL.width :], edges[[1, -2]])
    )


def embedding_of(totals: Floats, first: int, end: int) -> Embeddings:
    return embeddings_of(totals, np.array([first]), np.array([end - first]))


def _means(totals: Floats, edges: Frames) -> Floats:
    at_edges = totals[edges]
    means: Floats = at_edges[1:] - at_edges[:-1]
    means *= 1 / np.maximum(edges[1:] - edges[:-1], 1, dtype=np.float32)[..., None]
    return means


def grid_of(lengths: Frames) -> Grid:
    return {length: max(DETAIL.step_frames, length // _STEPS_PER_LENGTH) for length in lengths.tolist()}


class Similarity:
    def __init__(self, examples: Floats, ignored: Floats) -> None:
        weights = _weights_of(examples)
        units = _units(examples * weights)
        prototype = _units(units.mean(axis=0, keepdims=True))
        # The weights of a segment are folded into the references, which spares each segment a pass.
        self._wanted = _as_columns(np.vstack([prototype, units]) * weights)
        self._all = _as_columns(np.vstack([units, _units(ignored * weights)]) * weights)
        self._squared_weights = _as_columns(weights[None] ** 2)
        self._first_ignored = len(examples)

    def closeness(self, embeddings: Embeddings) -> Floats:
        """From the mean of two cosines: to the examples' prototype, and to the nearest of them."""
        cosines = self._cosines(embeddings, self._wanted)
        return _closeness((cosines[0] + cosines[1:].max(axis=0)) / 2)

    def doubt(self, segment: Embeddings) -> float:
        """The closeness that one segment loses for being nearer to a sound to ignore than to any example."""
        closeness = _closeness(self._cosines(segment, self._all))
        return _DOUBT_WEIGHT * float(closeness.max() - closeness[: self._first_ignored].max())

    def _cosines(self, embeddings: Embeddings, references: list[Floats]) -> Floats:
        """(reference, segment)"""
        details, setting = (
            (half @ columns).sum(axis=0) / (np.sqrt((np.square(half) @ weights).sum(axis=0)) + 1e-6)
            for half, columns, weights in zip(embeddings, references, self._squared_weights, strict=True)
        )
        return np.ascontiguousarray((details + setting).T / 2)

    def peaks(self, totals: Floats, lengths: Frames) -> Iterator[Peak]:
        """The closest segment first, and then only those that overlap none before."""
        starts, sizes = spans_ending(grid_of(lengths), 0, len(totals) - 1)
        batches = (slice(at, at + _BATCH_SEGMENTS) for at in range(0, len(starts) + 1, _BATCH_SEGMENTS))
        closeness = np.hstack(
            [self.closeness(embeddings_of(totals, starts[at], sizes[at])) for at in batches]
        )
        is_taken = np.zeros(len(totals), bool)
        for index in np.argsort(-closeness, kind="stable"):
            first, end = int(starts[index]), int(starts[index] + sizes[index])
            if not is_taken[first:end].any():
                is_taken[first:end] = True
                doubt = self.doubt(embedding_of(totals, first, end))
                yield Peak(first, end, float(closeness[index]), doubt)


def _as_columns(rows: Floats) -> list[Floats]:
    """Each half as (part, value, row), ready to multiply."""
    return [half.swapaxes(1, 2).copy() for half in Embeddings.from_rows(rows)]


def _closeness(cosines: Floats) -> Floats:
    """-log(1 - cosine). Unlike a cosine it has no upper bound, so an exponential tail can be fitted to it."""
    return np.asarray(-np.log(np.maximum(1 - cosines, 1e-3)))


def _weights_of(examples: Floats) -> Floats:
    """Weight each group of bands by its strength in the examples, as the encoder's training does."""
    mean = examples.mean(axis=0)
    thirds = mean[_DETAILS].reshape(-1, DETAIL.groups, DETAIL.channels)[1:-1]
    whole = mean[_SETTING].reshape(1, SETTING.groups, SETTING.channels)
    details = PART_WEIGHTS[:, None] * _group_weights(thirds)
    return np.concatenate([details.ravel(), _group_weights(whole)])


def _group_weights(parts: Floats) -> Floats:
    strengths = np.sqrt((parts**2).sum(axis=(0, 2))) + 1e-6
    return np.asarray(np.sqrt(strengths / strengths.max()).repeat(parts.shape[2]), np.float32)


def _units(embeddings: Floats) -> Floats:
    return np.hstack([unit(embeddings[:, half]) for half in (_DETAILS, _SETTING)])
