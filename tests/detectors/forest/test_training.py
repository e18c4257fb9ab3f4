import numpy as np
from sklearn.ensemble import RandomForestClassifier

from aru.detectors.forest.features import NAMES
from aru.detectors.forest.scorer import Forest
from aru.detectors.forest.shipped import refitted
from aru.detectors.forest.training import MAX_LEAVES, fit_forest, tree_arrays
from aru.evaluation.metrics import auc
from aru.model.loading import load_model
from aru.model.model_file import ModelFile


def test_our_walk_gives_scikit_learns_probabilities():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 256, (900, len(NAMES)), np.uint8)
    truth = levels[:, 3] + rng.normal(0, 40, len(levels)) > levels[:, 40]
    estimator = RandomForestClassifier(20, max_depth=8, random_state=0).fit(levels[:600], truth[:600])
    arrays = {"offset": np.zeros(1), "scale": np.ones(1), **tree_arrays(estimator)}
    forest = Forest(ModelFile("f", "forest", 0.5, (0, 1), settings={"features": NAMES}, arrays=arrays))
    ours = [forest.predict(row) for row in levels[600:]]
    np.testing.assert_allclose(ours, estimator.predict_proba(levels[600:])[:, 1], atol=0.5 / 255)


def test_the_shipped_forest_has_500_capped_trees_of_depth_8():
    arrays = load_model("forest").file.arrays
    assert len(arrays["roots"]) == 500
    assert np.diff([*arrays["roots"], len(arrays["left"])]).max() <= 2 * MAX_LEAVES - 1
    reached = [set(arrays["roots"].tolist())]
    for _ in range(9):
        nodes = list(reached[-1])
        reached.append({*arrays["left"][nodes].tolist(), *arrays["right"][nodes].tolist()})
    assert reached[7] != reached[8] == reached[9]


def test_refitted_votes_judge_new_rows_better():
    features = np.random.default_rng(0).random((3000, len(NAMES)), np.float32)
    truth = (features[:, :20].sum(axis=1) > 10).astype(np.int8)
    grown = fit_forest(features[:2000], truth[:2000], seed=0)
    before, after = (
        auc(truth[2000:], np.array([forest.predict(row) for row in forest.quantise(features[2000:])]))
        for forest in map(Forest, (grown, refitted(grown, features[:2000], truth[:2000])))
    )
    assert after > before + 0.005
