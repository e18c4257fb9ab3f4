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


class Matches(NamedTuple):
    """For each segment."""

    closeness: Floats
    # What it loses for being nearer to a sound to ignore than to any example.
    doubt: Floats


class Peak(NamedTuple):
    first: int
    end: int
    closeness: float
    doubt: float


def embeddings_of(totals: Floats, starts: Frames, lengths: Frames) -> Floats:
    """(segment, value): the mean detail of each of its parts, and then the mean setting of the whole."""
    embeddings = np.empty((len(starts), SEGMENT_WIDTH), np.float32)
    parts = embeddings[:, _DETAILS].reshape(len(starts), len(PART_WEIGHTS), DETAIL.width)
    edges = part_edges(starts, lengths).clip(0, len(totals) - 1)
    for means, bounds, values in (
        (parts, edges, totals[:, : DETAIL.width]),
        (embeddings[:, None, _SETTING], edges[:, [1, -2]], totals[:, DETAIL.width :]),
    ):
        # In place, since this is most of a search's time.
        at_bounds = values.take(bounds, axis=0)
        np.subtract(at_bounds[:, 1:], at_bounds[:, :-1], out=means)
        means *= 1 / np.diff(bounds).clip(1).astype(np.float32)[..., None]
    return embeddings


def grid_of(lengths: Frames) -> Grid:
    return {length: max(DETAIL.step_frames, length // _STEPS_PER_LENGTH) for length in lengths.tolist()}


class Similarity:
    """The mean of two cosines: to the examples' prototype, and to the nearest of them."""

    def __init__(self, examples: Floats, ignored: Floats) -> None:
        weights = _weights_of(examples)
        units = _units(examples * weights)
        prototype = _units(units.mean(axis=0, keepdims=True))
        # The weights of a segment are folded in here, which spares each segment a pass.
        self._references = (np.vstack([prototype, units, _units(ignored * weights)]) * weights).T
        self._squared_weights = weights**2
        self._first_ignored = 1 + len(examples)

    def of(self, embeddings: Floats) -> Matches:
        cosines = (self._cosines(embeddings, _DETAILS) + self._cosines(embeddings, _SETTING)) / 2
        to_nearest = cosines[:, 1 : self._first_ignored].max(axis=1)
        to_ignored = cosines[:, self._first_ignored :].max(axis=1, initial=-1)
        doubt = _DOUBT_WEIGHT * (_closeness(to_ignored) - _closeness(to_nearest)).clip(0)
        return Matches(_closeness((cosines[:, 0] + to_nearest) / 2), doubt)

    def _cosines(self, embeddings: Floats, half: slice) -> Floats:
        norms = np.sqrt(np.square(embeddings[:, half]) @ self._squared_weights[half]) + 1e-6
        return np.asarray(embeddings[:, half] @ self._references[half] / norms[:, None])

    def peaks(self, totals: Floats, lengths: Frames) -> Iterator[Peak]:
        """The closest segment first, and then only those that overlap none before."""
        starts, sizes = spans_ending(grid_of(lengths), 0, len(totals) - 1)
        batches = (slice(at, at + _BATCH_SEGMENTS) for at in range(0, len(starts) + 1, _BATCH_SEGMENTS))
        closeness, doubt = np.hstack(
            [self.of(embeddings_of(totals, starts[at], sizes[at])) for at in batches]
        )
        is_taken = np.zeros(len(totals), bool)
        for index in np.argsort(-closeness, kind="stable"):
            first, end = int(starts[index]), int(starts[index] + sizes[index])
            if not is_taken[first:end].any():
                is_taken[first:end] = True
                yield Peak(first, end, float(closeness[index]), float(doubt[index]))


def _closeness(cosines: Floats) -> Floats:
    """A cosine stops at 1. This has no such end, so its rare values can thin out evenly."""
    return np.asarray(-np.log((1 - cosines).clip(1e-3)))


def _weights_of(examples: Floats) -> Floats:
    """A group of bands counts as it is strong in the examples: the encoder is trained to make it so."""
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
