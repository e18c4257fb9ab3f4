import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching

from aru.evaluation.events import Counts, count, overlaps, pair
from aru.labels.dcase import Task
from tests.testbed.sweeps import dcase, spans

SHOTS = spans(0, 5, 1, 2)
TASK = Task(Path("a.csv"), "a.wav", [*SHOTS, (20, 30), (40, 50)], [(5, 6), (60, 70)])
_SPANS = st.lists(st.builds(lambda a, b: (a, a + b), st.integers(0, 12), st.integers(2, 6)), min_size=1)


@pytest.mark.parametrize(
    ("predicted", "counts"),
    [
        ([(20, 30), (40, 50)], Counts(2, 0, 0)),
        ([(20, 23), (40, 43.1)], Counts(1, 1, 1)),
        ([(20, 25), (25, 30)], Counts(1, 1, 1)),
        ([(0, 1), (5, 6)], Counts(0, 2, 2)),
        ([(60, 70), (61, 70)], Counts(0, 1, 2)),
        ([], Counts(0, 0, 7)),
    ],
)
def test_the_official_rules(predicted, counts):
    assert count(TASK, predicted) == counts


@given(_SPANS, _SPANS)
def test_pairing_is_as_large_as_scipys(predicted, true):
    fits = np.array([overlaps(span, np.array(true)) > 0.3 for span in predicted])
    pairs = pair(predicted, true)
    assert all(fits[each] for each in pairs.items()) and len(set(pairs.values())) == len(pairs)
    assert len(pairs) == (maximum_bipartite_matching(csr_matrix(fits)) >= 0).sum()


def test_evaluate_sums_each_subset_and_takes_the_harmonic_mean(aru, tmp_path):
    for name in ("one/a", "one/b", "two/c"):
        dcase(tmp_path / f"{name}.csv", [*SHOTS, (20, 21)])
    table = tmp_path / "predictions.csv"
    table.write_text("Audiofilename,Starttime,Endtime\na.wav,20,21\nb.wav,30,31\nb.wav,33,34\nc.wav,20,21\n")
    scores = json.loads(aru("evaluate", tmp_path, "--predictions", table, "--json")[1])
    assert [each["f"] for each in scores["subsets"].values()] == [0.4, 1]
    assert (scores["f"], scores["mean_file_f"]) == pytest.approx((4 / 7, 2 / 3))
    assert "0.571" in aru("evaluate", tmp_path, "--predictions", table)[1]
    assert "c.wav, which is no task" in aru("evaluate", tmp_path / "one", "--predictions", table)[0]
    assert "--predictions" in aru("evaluate", tmp_path)[0]


def test_two_folders_cannot_both_label_one_name(aru, tmp_path):
    one, two = (dcase(tmp_path / name / "a.csv", [*SHOTS, (20, 21)]).parent for name in ("one", "two"))
    (table := tmp_path / "predictions.csv").write_text("Audiofilename,Starttime,Endtime\na.wav,20,21\n")
    assert "both label a.wav" in aru("evaluate", one, two, "--predictions", table)[0]
