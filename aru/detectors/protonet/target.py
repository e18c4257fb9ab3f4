"""One enrolled target, and how like it a stretch of frames is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import CHANNELS, EMBEDDING_WIDTH, GROUPS
from aru.detectors.protonet.features import PART_WEIGHTS, Frames, part_edges

# These were tuned on tasks made from training recordings.
BACKGROUND_WEIGHT, BACKGROUND_MARGIN = 0.5, 0.3
FRAME_WEIGHT = 0.2
LENGTH_WEIGHT = 0.1
# A call fills its three thirds, and not its flanks.
_CALL_SHAPE = np.array([-0.4, 1 / 3, 1 / 3, 1 / 3, -0.4], np.float32)
_STEPS_PER_LENGTH = 8
# The margin over the threshold that takes a score from 0.5 to 0.73.
_SCORE_SCALE = 0.08


@dataclass(frozen=True)
class Target:
    label: str
    # The likeness that scores 0.5.
    threshold: float
    # In frames, as are the segment lengths to try.
    shortest_example: int
    longest_example: int
    lengths: Frames
    # How much each band group of the embedding counts, and each band of the template.
    group_weights: Floats
    band_weights: Floats
    # Unit vectors, a row for each example or piece of background.
    embeddings: Floats
    templates: Floats
    backgrounds: Floats
    # A logistic model of whether a frame is in a call: weights, then a bias. Zeros leave it out.
    frame_model: Floats

    def likeness(self, segments: Floats, lengths: Frames) -> Floats:
        """The mean of three cosines, and corrections. On unit vectors, cosines rank as distances do."""
        embedded = embedding_of(segments, self.group_weights)
        to_prototype = embedded @ unit(self.embeddings.mean(axis=0))
        to_nearest = (embedded @ self.embeddings.T).max(axis=1)
        to_template = template_of(segments, self.band_weights) @ unit(self.templates.mean(axis=0))
        to_background = (embedded @ self.backgrounds.T).max(axis=1, initial=-1)
        in_call = np.tanh((segments @ self.frame_model[:-1] + self.frame_model[-1]) / 2)
        misfit = np.maximum(self.shortest_example / lengths, lengths / self.longest_example).clip(1)
        return np.asarray(
            (to_prototype + to_nearest + to_template) / 3
            - BACKGROUND_WEIGHT * (to_background - to_nearest + BACKGROUND_MARGIN).clip(0)
            + FRAME_WEIGHT * (in_call @ _CALL_SHAPE)
            - LENGTH_WEIGHT * np.log(misfit),
            np.float32,
        )

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}

    def arrays(self, index: int) -> dict[str, NDArray[Any]]:
        return {
            f"target{index}_{name}": value
            for name, value in vars(self).items()
            if name not in self.settings()
        }

    @classmethod
    def read(cls, settings: Mapping[str, Any], arrays: Mapping[str, Any], index: int) -> "Target":
        names = [field.name for field in fields(cls) if field.name not in settings]
        return cls(**settings, **{name: arrays[f"target{index}_{name}"] for name in names})


def score_of(margin: float) -> float:
    return float(0.5 + 0.5 * np.tanh(margin / _SCORE_SCALE / 2))


def spans_ending(lengths: Iterable[int], after: int, until: int) -> tuple[Frames, Frames]:
    """The starts and lengths of the segments to try, on a grid that is finer for shorter ones."""
    starts = {}
    for length in lengths:
        step = max(1, length // _STEPS_PER_LENGTH)
        starts[length] = np.arange(max(0, (after - length) // step + 1), (until - length) // step + 1) * step
    return np.concatenate(list(starts.values())), np.repeat(list(starts), list(map(len, starts.values())))


def running_totals(frames: Floats) -> Floats:
    totals = np.zeros((len(frames) + 1, frames.shape[1]), np.float32)
    np.cumsum(frames, axis=0, out=totals[1:])
    return totals


def segments_of(totals: Floats, starts: Frames, lengths: Frames) -> Floats:
    """(segment, part, value): the mean frame of each part. A flank beyond the frames is zero."""
    edges = part_edges(starts, lengths).clip(0, len(totals) - 1)
    means: Floats = np.diff(totals[edges], axis=1)
    means /= np.diff(edges).clip(1).astype(np.float32)[..., None]
    return means


def group_weights_of(examples: Floats) -> Floats:
    """The encoder is trained to be strongest where the call is."""
    inner = examples[:, 1:-1, :EMBEDDING_WIDTH].mean(axis=0).reshape(-1, GROUPS, CHANNELS)
    strength = np.sqrt((inner**2).sum(axis=(0, 2)))
    return np.asarray(strength / strength.max(), np.float32)


def band_weights_of(examples: Floats) -> Floats:
    noise_db = 2.5
    excess_db = (examples[:, 1:-1, EMBEDDING_WIDTH:].mean(axis=0).max(axis=0) - noise_db).clip(0.01)
    smoothed = np.convolve(excess_db, [1, 2, 1], "same")
    return np.asarray(smoothed / smoothed.max(), np.float32)


def embedding_of(segments: Floats, group_weights: Floats) -> Floats:
    weights = PART_WEIGHTS[:, None] * np.sqrt(group_weights).repeat(CHANNELS)
    return unit((segments[..., :EMBEDDING_WIDTH] * weights).reshape(-1, weights.size))


def template_of(segments: Floats, band_weights: Floats) -> Floats:
    """Centred, so that the product of two is their correlation."""
    levels_db = segments[..., EMBEDDING_WIDTH:]
    mean_db = (levels_db @ band_weights).mean(axis=1) / band_weights.sum()
    centred = (levels_db - mean_db[:, None, None]) * np.sqrt(band_weights)
    return unit(centred.reshape(-1, len(PART_WEIGHTS) * len(band_weights)))


def unit(vectors: Floats) -> Floats:
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return np.asarray(vectors / (norms[..., None] + 1e-6), np.float32)
