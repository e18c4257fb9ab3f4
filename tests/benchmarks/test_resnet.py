from functools import cache

import numpy as np
import pytest

from aru.detectors.cnn.training.teacher import MODEL, resnet18, weights_file
from aru.labels.dcase import read_tasks
from aru.model.spectrogram import BANDS
from benchmarks.fewshot import resnet
from benchmarks.fewshot.resnet_learner import Learner, Settings
from tests.testbed.needs import need
from tests.testbed.sweeps import FALL, RISE, dcase, scene, spans, write

CALLS = spans(0.3, 7, period_s=0.4)
QUICK = Settings(episodes=2)


def task(folder, name, sweep_hz=RISE, marked=CALLS):
    write(folder / f"{name}.wav", scene(3.1, (sweep_hz, CALLS)))
    dcase(folder / f"{name}.csv", marked)


@pytest.fixture(scope="module")
def weights():
    try:
        weights_file()
    except OSError as error:
        need(False, f"needs {MODEL} from Hugging Face: {error}")


@pytest.fixture(scope="module")
def learner_for(weights):
    return cache(Learner)


def test_the_network_agrees_with_timm(weights):
    images = np.random.default_rng(0).random((2, 61, 37, 3), np.float32)
    maps = np.asarray(resnet18()(images))
    # From forward_features of timm 1.0.32.
    assert (maps.sum(), maps.max()) == pytest.approx((419.3534, 6.54534), rel=1e-4)


def test_tuning_lowers_the_loss_and_leaves_no_trace_on_the_next_task(learner_for):
    learner = learner_for(QUICK)
    calls, gaps = np.random.default_rng(0).uniform(0, 10, (2, QUICK.drawn_patches, 4, BANDS)).astype("f4")
    chances = learner.learn(calls, gaps)(calls)
    losses = [float(learner.step(np.concatenate([calls, gaps]))) for _ in range(3)]
    assert losses[-1] < 0.9 * losses[0]
    np.testing.assert_allclose(learner.learn(calls, gaps)(calls), chances, rtol=1e-5)


def test_it_finds_easy_calls_and_a_rerun_does_only_what_is_left(learner_for, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(resnet, "Learner", learner_for)
    for name in "ab":
        task(tmp_path / "pond", name)
        resnet.main(tmp_path / "pond", tmp_path / "results", QUICK.episodes)
        out, progress = capsys.readouterr()
        assert "| ResNet-18 | 1.000 | 1.000 | 1.000 |" in out
        assert progress == f"1/1 {name}.wav\n"
    resnet.main(tmp_path / "pond", tmp_path / "results", QUICK.episodes)
    assert capsys.readouterr() == (out, "")


def test_results_of_other_settings_audio_or_shots_are_not_reused(tmp_path):
    def result_name(settings=QUICK, **changes):
        task(tmp_path, "a", **changes)
        return resnet.result_name(*read_tasks(tmp_path), settings)

    others = [result_name(Settings(episodes=3)), result_name(sweep_hz=FALL), result_name(marked=CALLS[1:])]
    assert result_name() == result_name() not in others
