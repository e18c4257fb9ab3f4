"""The forest's workload. Its features are counted by their inner loops, each at its longest."""

from aru.cost.records import Workload
from aru.detectors.forest import amps, relative
from aru.detectors.forest.export import MAX_KEPT_BINS
from aru.detectors.forest.features import FOREST_HOP_FRAMES, WINDOW_FRAMES, window_features
from aru.detectors.forest.scorer import Forest
from aru.detectors.forest.trees import read_trees
from aru.model.operations import LOGARITHM, Operations, frame_multiply_adds
from aru.model.spectrogram import BANDS

# The mean number of comparisons that quickselect needs for a quartile.
_SELECTING_COMPARISONS_PER_VALUE = 3
# Comparisons for each band: floor, group peak, ridge, loudest level, width, and low or high peak.
_COMPARISONS_PER_LEVEL = 6
# Multiply-adds for each band: smoothing, ridge and width.
_MULTIPLY_ADDS_PER_LEVEL = 3


def workload(model: Forest) -> Workload:
    longest_paths = Operations(sum(tree[-1].depth for tree in read_trees(model.file)), 0)
    return Workload(
        inputs=lambda samples: list(model.quantise(window_features(samples))),
        predict=model.predict,
        feature_operations=_feature_operations(),
        model_operations=longest_paths,
        isolated_operations=longest_paths,
        model_objects=("aru_trees", "aru_branches", "aru_weights"),
    )


def _feature_operations() -> Operations:
    levels = WINDOW_FRAMES * BANDS
    choosing_filters = amps.KEPT_FILTERS * (len(amps.FILTER_EDGE_BINS) - 1)
    frame_comparisons = choosing_filters + MAX_KEPT_BINS + 3 * amps.PITCH_LAGS
    frame_products = frame_multiply_adds(amps.FRAMING) + BANDS * LOGARITHM + MAX_KEPT_BINS * amps.PITCH_LAGS
    rhythms = (3 * len(amps.ENVELOPE_BINS) + relative.GROUPS) * amps.AM_MAX_HZ
    return Operations(
        FOREST_HOP_FRAMES * frame_comparisons
        + levels * (_SELECTING_COMPARISONS_PER_VALUE + _COMPARISONS_PER_LEVEL),
        FOREST_HOP_FRAMES * frame_products + rhythms * WINDOW_FRAMES + levels * _MULTIPLY_ADDS_PER_LEVEL,
    )
