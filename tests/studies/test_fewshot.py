import shlex

import numpy as np
import pytest

from aru.evaluation.events import score_tasks
from aru.labels.dcase import read_predictions, read_tasks
from aru.studies.fewshot.postprocessing import FrameVerdicts, events
from aru.studies.fewshot.tasks import Method, finder
from tests.testbed.figures import scores_of
from tests.testbed.sweeps import RISE, dcase, scene, spans, write

CALLS = spans(1, 9)


def task(folder, name, marked=CALLS):
    write(folder / f"{name}.wav", scene(10, (RISE, CALLS)))
    dcase(folder / f"{name}.csv", marked)


@pytest.mark.parametrize("method", Method)
def test_each_method_solves_an_easy_task_from_the_shots_alone(aru, tmp_path, method):
    task(tmp_path / "blind", "=a", CALLS[:5])
    task(tmp_path / "whole", "=a")
    for folder in ("blind", "whole"):
        assert (
            aru("fewshot", tmp_path / folder, "--method", method, "--out", tmp_path / f"{folder}.csv")[0] == 0
        )
    assert (tmp_path / "blind.csv").read_text() == (tmp_path / "whole.csv").read_text()
    assert "\n=" not in (tmp_path / "blind.csv").read_text()
    assert score_tasks(read_tasks(tmp_path / "whole"), read_predictions(tmp_path / "blind.csv")).f == 1


@pytest.mark.parametrize("method", Method)
def test_shots_without_gaps_are_no_error(aru, tmp_path, method):
    task(tmp_path, "a", spans(0, 5, 0.3, 0.3))
    assert aru("fewshot", tmp_path, "--method", method, "--out", tmp_path / "out.csv")[0] == 0


def test_bad_tasks_do_not_cost_the_good(aru, tmp_path):
    task(tmp_path, "few", CALLS[:4])
    task(tmp_path, "good")
    dcase(tmp_path / "lost.csv", CALLS)
    status, _, err = aru("fewshot", tmp_path, "--out", tmp_path / "out.csv")
    assert status == 1 and "4 POS rows" in err and "'lost.wav', which is not there" in err
    assert list(read_predictions(tmp_path / "out.csv")) == ["good.wav"]


def test_the_suggested_command_runs_whatever_the_names(aru, tmp_path):
    task(folder := tmp_path / "Ann's tasks", "a")
    *_, err = aru("fewshot", folder, "--method", "template", "--out", tmp_path / "$my out.csv")
    assert aru(*shlex.split(err.partition("To score them: aru")[2]))[0] == 0


def test_postprocessing_bridges_splits_and_drops():
    is_call = np.zeros(200, bool)
    for first, end in [(2, 12), (30, 37), (38, 45), (60, 65), (100, 120), (190, 200)]:
        is_call[first:end] = True
    assert events(FrameVerdicts(is_call, [110]), [(2, 12)]) == [
        (0.3, 0.45),
        (1.0, 1.1),
        (1.1, 1.2),
        (1.9, 2.0),
    ]


def test_the_default_method_meets_its_target_and_beats_templates(data):
    tasks = read_tasks(data / "fewshot")
    ours, theirs = (scores_of(finder(method), tasks).f for method in (Method.PROTONET, Method.TEMPLATE))
    assert ours >= 0.65 and ours > theirs
