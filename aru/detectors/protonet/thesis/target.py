"""A target of the thesis's protonet, and how like it a stretch of frames is."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.features import PART_WEIGHTS, Frames, Grid, band_weights_in, segments_of, unit
from aru.detectors.protonet.search import score_of
from aru.detectors.protonet.thesis.encoder import CHANNELS, EMBEDDING_WIDTH, FRAME_WIDTH, GROUPS
from aru.model.operations import Operations
from aru.model.spectrogram import BANDS

# These were tuned on tasks made from training recordings.
BACKGROUND_WEIGHT, BACKGROUND_MARGIN = 0.5, 0.3
FRAME_WEIGHT = 0.2
LENGTH_WEIGHT = 0.1
# A call fills its three thirds, and not its flanks.
_CALL_SHAPE = np.array([-0.4, 1 / 3, 1 / 3, 1 / 3, -0.4], np.float32)
# The margin over the threshold that takes a score from 0.5 to 0.73.
_SCORE_SCALE = 0.08
_STEPS_PER_LENGTH = 8


@dataclass(frozen=True)
class ThesisTarget:
    min_period_frames: ClassVar[int] = 0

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

    @property
    def grid(self) -> Grid:
        return {length: max(1, length // _STEPS_PER_LENGTH) for length in self.lengths.tolist()}

    @property
    def segment_operations(self) -> Operations:
        """Each value is averaged, weighted, squared, scaled and given to the frame model first."""
        vectors = 1 + len(self.embeddings) + len(self.backgrounds)
        return Operations(vectors, len(PART_WEIGHTS) * (5 * FRAME_WIDTH + vectors * EMBEDDING_WIDTH + BANDS))

    def log_odds(self, totals: Floats, starts: Frames, lengths: Frames) -> NDArray[np.floating]:
        margins = self.likeness(segments_of(totals, starts, lengths), lengths) - self.threshold
        return margins.astype(np.float64) / _SCORE_SCALE

    def doubt(self, totals: Floats, first: int, end: int) -> float:
        """Its sounds to ignore are among its backgrounds, and so are in its log-odds already."""
        return 0

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}

    def arrays(self, index: int) -> dict[str, NDArray[Any]]:
        return {
            f"target{index}_{name}": value
            for name, value in vars(self).items()
            if name not in self.settings()
        }

    @classmethod
    def read(cls, settings: Mapping[str, Any], arrays: Mapping[str, Any], index: int) -> "ThesisTarget":
        names = [field.name for field in fields(cls) if field.name not in settings]
        return cls(**settings, **{name: arrays[f"target{index}_{name}"] for name in names})


def score_at(margin: float) -> float:
    return score_of(margin / _SCORE_SCALE)


def group_weights_of(examples: Floats) -> Floats:
    """The encoder is trained to be strongest where the call is."""
    inner = examples[:, 1:-1, :EMBEDDING_WIDTH].mean(axis=0).reshape(-1, GROUPS, CHANNELS)
    strength = np.sqrt((inner**2).sum(axis=(0, 2)))
    return np.asarray(strength / strength.max(), np.float32)


def band_weights_of(examples: Floats) -> Floats:
    return band_weights_in(examples[:, 1:-1, EMBEDDING_WIDTH:].mean(axis=0).max(axis=0))


def embedding_of(segments: Floats, group_weights: Floats) -> Floats:
    weights = PART_WEIGHTS[:, None] * np.sqrt(group_weights).repeat(CHANNELS)
    return unit((segments[..., :EMBEDDING_WIDTH] * weights).reshape(-1, weights.size))


def template_of(segments: Floats, band_weights: Floats) -> Floats:
    """Centred, so that the product of two is their correlation."""
    levels_db = segments[..., EMBEDDING_WIDTH:]
    mean_db = (levels_db @ band_weights).mean(axis=1) / band_weights.sum()
    centred = (levels_db - mean_db[:, None, None]) * np.sqrt(band_weights)
    return unit(centred.reshape(-1, len(PART_WEIGHTS) * len(band_weights)))
