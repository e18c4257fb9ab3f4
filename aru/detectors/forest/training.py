"""Fit the forest, on features that are already quantised so that a microcontroller loses nothing."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from aru.audio.resampling import Resampling
from aru.audio.windows import Floats
from aru.detectors.forest.features import NAMES, SETTINGS, window_features
from aru.detectors.forest.scorer import LEVELS, MAX_DEPTH, companded, quantise
from aru.errors import AruError
from aru.labels.recording import UNSURE
from aru.model.feature_settings import FEATURE_SETTINGS, RESAMPLING
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BAND_HZ
from aru.training.clips import Truth
from aru.training.custom import fit_and_validate
from aru.training.networks import counting
from aru.training.plan import Plan
from aru.training.scenes import SceneMixer, span_truth

TREES = 500
# This lets 500 trees fit in 230 KB of flash, code included.
MAX_LEAVES = 96
TREES_PER_ROUND = 50
BASE_WEIGHT = 0.025
SCENES = 4000


def train(plan: Plan) -> ModelFile:
    return fit_and_validate(plan, lambda mixer: train_forest(mixer, plan.steps or SCENES, plan.seed))


def train_forest(mixer: SceneMixer, scenes: int, seed: int) -> ModelFile:
    return fit_forest(*mixed_windows(mixer, scenes, np.random.default_rng(seed)), seed)


def mixed_windows(mixer: SceneMixer, scenes: int, rng: Generator) -> tuple[Floats, Truth]:
    features, truths = [], []
    for _ in counting("Mixing scenes", scenes):
        scene = mixer.scene(rng)
        truth = span_truth(scene.truth)
        features.append(window_features(scene.samples)[truth != UNSURE])
        truths.append(truth[truth != UNSURE])
    return np.concatenate(features), np.concatenate(truths)


def fit_forest(features: Floats, truth: Truth, seed: int) -> ModelFile:
    if len(np.unique(truth)) < 2:
        raise AruError("The scenes hold only birds, or none. Give more labels, or more scenes.")
    low, high = np.percentile(companded(features), [0.1, 99.9], axis=0).astype(np.float32)
    scale = LEVELS / np.maximum(high - low, np.float32(1e-3))
    levels = quantise(features, low, scale)
    estimator = RandomForestClassifier(
        criterion="entropy",
        max_depth=MAX_DEPTH,
        max_leaf_nodes=MAX_LEAVES,
        min_samples_leaf=8,
        max_features=16,
        max_samples=0.4,
        warm_start=True,
        random_state=seed,
        n_jobs=-1,
    )
    # Shallow trees all make the same mistakes, so each round gives more weight to the forest's errors.
    weights, votes = np.ones(len(truth)), np.zeros(len(truth))
    for done in counting("Growing trees, in rounds", TREES // TREES_PER_ROUND):
        trees = (done + 1) * TREES_PER_ROUND
        estimator.set_params(n_estimators=trees).fit(levels, truth, weights)
        for tree in estimator.estimators_[-TREES_PER_ROUND:]:
            votes += tree.predict_proba(levels)[:, 1]
        weights = BASE_WEIGHT + (truth - votes / trees) ** 2
    arrays = {"offset": low, "scale": scale, **tree_arrays(estimator)}
    settings = {"features": list(NAMES), FEATURE_SETTINGS: {**SETTINGS, RESAMPLING: Resampling.SHORT.value}}
    return ModelFile("forest", "forest", 0.5, BAND_HZ, settings=settings, arrays=arrays)


def tree_arrays(estimator: RandomForestClassifier) -> dict[str, NDArray[Any]]:
    trees = [member.tree_ for member in estimator.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in trees])

    is_leaf = joined("children_left") < 0
    itself, root_of = np.arange(len(is_leaf)), np.repeat(roots, sizes)
    return {
        "roots": roots.astype(np.int32),
        "left": np.where(is_leaf, itself, root_of + joined("children_left")).astype(np.int32),
        "right": np.where(is_leaf, itself, root_of + joined("children_right")).astype(np.int32),
        "feature": np.where(is_leaf, 0, joined("feature")).astype(np.uint8),
        "split": np.where(is_leaf, 0, np.floor(joined("threshold"))).astype(np.uint8),
        "vote": np.where(is_leaf, np.round(joined("value")[:, 0, 1] * LEVELS), 0).astype(np.uint8),
    }
