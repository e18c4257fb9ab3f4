"""XGBoost, trained on one task's shots and gaps (Aguado et al., 2.2.3)."""

from collections.abc import Sequence

import numpy as np
import xgboost

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FrameSpan
from aru.studies.fewshot.patches import Classifier, learn_and_search
from aru.studies.fewshot.postprocessing import FrameVerdicts

_TREES = 60
# With so few patches, any one pixel can split them, so each tree is given only some of the pixels.
_SETTINGS = {"objective": "binary:logistic", "max_depth": 3, "colsample_bytree": 0.2, "min_child_weight": 0.1}


def find(bands: Floats, shots: Sequence[FrameSpan]) -> FrameVerdicts:
    return learn_and_search(_learn, bands, shots)


def _learn(calls: Floats, gaps: Floats) -> Classifier:
    patches = np.concatenate([calls, gaps])
    table = xgboost.DMatrix(patches.reshape(len(patches), -1), np.repeat([1, 0], len(calls)))
    trees = xgboost.train({**_SETTINGS, "nthread": 1}, table, _TREES)
    return lambda batch: np.asarray(trees.inplace_predict(batch.reshape(len(batch), -1)), np.float32)
