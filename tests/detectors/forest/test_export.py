from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from aru.detectors.forest.branches import vote_estimator
from aru.detectors.forest.features import NAMES
from aru.detectors.forest.scorer import LEVELS, MAX_DEPTH
from aru.detectors.forest.training import tree_arrays
from aru.detectors.forest.trees import read_trees
from aru.errors import AruError
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.model.loading import load_model
from tests.export.builds import Build


def random_levels(rows):
    return np.random.default_rng(0).integers(0, 256, (rows, len(NAMES)), np.uint8)


def with_trees(estimator):
    file = load_model("forest").file
    return replace(file, arrays={**file.arrays, **tree_arrays(estimator)})


@pytest.mark.parametrize("codegen", ["table", "m2cgen"])
def test_c_agrees_with_scikit_learn(codegen, tmp_path):
    levels = random_levels(20_000)
    truth = (levels[:, 0] > levels[:, -1]) ^ (levels[:, 5] % 3 == 0)
    estimator = RandomForestClassifier(5, max_depth=MAX_DEPTH, random_state=0).fit(levels, truth)
    lone_leaf = RandomForestClassifier(1, min_samples_leaf=len(levels), random_state=0).fit(levels, truth)
    estimator.estimators_ += lone_leaf.estimators_
    build = Build(tmp_path, with_trees(estimator), "c", flags="-O0", driver="levels.c", codegen=codegen)
    # Votes are stored to the nearest of 255 steps.
    expected = estimator.predict_proba(levels[:2000])[:, 1]
    assert build.run_on(levels[:2000]).ravel() == pytest.approx(expected, abs=0.5 / LEVELS)


def test_the_shipped_forest_makes_the_same_decisions_in_every_form(built):
    model, levels = load_model("forest"), random_levels(1000)
    expected = [model.predict(row) for row in levels]
    table = built("forest", "c", flags="-O0", driver="levels.c").run_on(levels).ravel()
    assert table == pytest.approx(expected, abs=1e-7)
    assert vote_estimator(read_trees(model.file)).predict(levels) / LEVELS == pytest.approx(expected)


def test_a_tree_that_loops_is_refused(tmp_path):
    file = load_model("forest").file
    looping = replace(file, arrays={**file.arrays, "right": np.zeros_like(file.arrays["right"])})
    with pytest.raises(AruError, match="deeper than 8"):
        export(looping, ExportTarget.C, 32_000, tmp_path / "out")
    assert not (tmp_path / "out").exists()
