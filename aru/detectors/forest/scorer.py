"""The random forest at run time. From the quantised features to the votes, it is integer arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.forest.features import NAMES, SETTINGS, ForestInput
from aru.model.feature_settings import FIRST_FOREST, check_feature_settings
from aru.model.model_file import ModelFile

MAX_DEPTH = 8
LEVELS = 255
# A model's setting: the gain by which the mean vote's distance from 0.5 is stretched into a score.
STRETCH = "vote_stretch"


def companded(features: Floats) -> Floats:
    """Signed square roots.

    Variances and ratios have long tails, which would leave even steps too coarse near zero.
    """
    return np.copysign(np.sqrt(np.abs(features)), features)


def quantise(features: Floats, offset: Floats, scale: Floats) -> NDArray[np.uint8]:
    return np.clip((companded(features) - offset) * scale + 0.5, 0, LEVELS).astype(np.uint8)


class Forest:
    """Nodes of all trees share flat arrays. A node sends `feature <= split` left; a leaf points at itself."""

    def __init__(self, file: ModelFile) -> None:
        check_feature_settings(file, SETTINGS, FIRST_FOREST)
        if tuple(file.settings["features"]) != NAMES:
            raise ValueError("its features are not those of this version")
        self.file = file
        self._stretch = float(file.settings.get(STRETCH, 1))
        arrays = file.arrays
        self._offset, self._scale = arrays["offset"], arrays["scale"]
        self._roots, self._feature = arrays["roots"].astype(np.intp), arrays["feature"].astype(np.intp)
        self._split, self._vote = arrays["split"], arrays["vote"]
        self._children = np.column_stack([arrays["left"], arrays["right"]]).astype(np.intp).ravel()

    def scorer(self) -> "_Scorer":
        return _Scorer(ForestInput(), self._scores)

    def quantise(self, features: Floats) -> NDArray[np.uint8]:
        return quantise(features, self._offset, self._scale)

    def leaves(self, levels: NDArray[np.uint8]) -> NDArray[np.intp]:
        """Each tree's leaf, for one row of levels or for several."""
        rows = np.arange(0, levels.size, len(NAMES)).reshape(*levels.shape[:-1], 1)
        nodes = self._roots
        for _ in range(MAX_DEPTH):
            goes_right = levels.take(rows + self._feature.take(nodes)) > self._split.take(nodes)
            nodes = self._children.take(2 * nodes + goes_right)
        return nodes

    def predict(self, levels: NDArray[np.uint8]) -> Any:
        """The mean vote, for one row of levels or for several."""
        return self._vote.take(self.leaves(levels)).sum(axis=-1) / (LEVELS * len(self._roots))

    def _scores(self, features: Floats) -> list[float]:
        votes = self.predict(self.quantise(features)) if len(features) else np.empty(0)
        scores: list[float] = (votes + (self._stretch - 1) * (votes - 0.5)).clip(0, 1).tolist()
        return scores


@dataclass(frozen=True)
class _Scorer:
    windows: ForestInput
    scores: Callable[[Floats], list[float]]

    def push(self, samples: Floats) -> list[float]:
        return self.scores(self.windows.push(samples))

    def finish(self) -> list[float]:
        return self.scores(self.windows.finish())
