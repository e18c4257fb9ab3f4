"""A CNN behind each front end, from training to `aru-detect`."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from aru.audio.windows import window_count
from aru.detectors.cnn.cost import workload
from aru.detectors.cnn.training.designs import THESIS
from aru.detectors.cnn.training.fitting import TrainConfig, fit
from aru.detectors.cnn.training.inputs import LearningFrontEnd
from aru.detectors.cnn.training.network import build, operations, restore, weights_of
from aru.errors import AruError
from aru.evaluation.metrics import auc
from aru.evaluation.scored import score_recordings
from aru.evaluation.trials import window_trials
from aru.labels.collection import read_labelled
from aru.model.loading import load_model, model_from
from aru.model.model_file import ModelFile
from aru.studies.front_ends.front_end import FrontEnd
from aru.studies.front_ends.movement import Movement
from aru.studies.front_ends.options import OF_THE_THESIS, FrontEndName
from aru.studies.waveform_cnn.recipe import mixed, whole_network
from aru.studies.waveform_cnn.scorer import KIND, NETWORK, PASS_SAMPLES
from aru.training.plan import Strategy
from tests.export.builds import PCEN_CNN


def untrained(name):
    front_end = FrontEnd(name)
    weights = weights_of(build(THESIS.pruned_widths, front_end.channels))
    networks = {NETWORK: whole_network(front_end, weights)}
    return front_end, weights, model_from(ModelFile(name, KIND, 0.5, (0, 8000), networks=networks))


def scores_of(model, blocks):
    scorer = model.scorer()
    return [score for block in blocks for score in scorer.push(block)] + scorer.finish()


@pytest.fixture(scope="module")
def examples(mixer):
    return mixed(mixer, 8, seed=0)


@pytest.fixture(scope="module")
def log_mel():
    return untrained(FrontEndName.LOG_MEL)[2]


@pytest.mark.parametrize("name", OF_THE_THESIS)
def test_the_detector_scores_as_training_did(name, examples):
    front_end, weights, model = untrained(name)
    samples = examples.batch(np.random.default_rng(0), 1)[0]
    trained = np.ravel(restore(weights)(LearningFrontEnd(front_end)(samples, training=True)))
    scores = np.array(scores_of(model, samples))
    # TD and LEAF train on a part of their filters' outputs.
    share = 0.1 if name in (FrontEndName.TD, FrontEndName.LEAF) else 0.002
    np.testing.assert_allclose(np.log(scores / (1 - scores)), trained, atol=share * np.ptp(trained))


@given(length=st.integers(0, 200_000) | st.sampled_from([1, 399, PASS_SAMPLES]), blocks=st.integers(1, 40))
def test_every_window_is_scored_whatever_the_blocks(log_mel, length, blocks):
    samples = np.random.default_rng(length).normal(size=length).astype(np.float32)
    whole = scores_of(log_mel, [samples])
    assert len(whole) == window_count(length)
    assert np.isfinite(whole).all()
    assert scores_of(log_mel, np.array_split(samples, blocks)) == whole


def test_passes_keep_each_window_at_its_time(log_mel):
    rng = np.random.default_rng(0)
    samples = (rng.normal(size=200_000) * np.repeat(rng.uniform(0.7, 1.4, 250) ** 3, 800)).astype(np.float32)
    in_one_pass = np.array(log_mel.scores(samples)[:24])
    error = np.abs(scores_of(log_mel, [samples]) - in_one_pass).mean()
    assert error < 0.25 * np.abs(np.diff(in_one_pass)).mean()


def test_a_damaged_network_is_named():
    with pytest.raises(AruError, match="'marsh' is damaged"):
        model_from(ModelFile("marsh", KIND, 0.5, (0, 8000), networks={NETWORK: b"half a file"}))


def test_the_network_is_counted_as_aru_bench_counts_one_with_pcen():
    shipped, weights = workload(load_model(PCEN_CNN)), weights_of(build(THESIS.pruned_widths, 1))
    assert operations(weights, streaming=True).multiply_adds == shipped.model_operations.multiply_adds
    assert operations(weights, streaming=False).multiply_adds == shipped.isolated_operations.multiply_adds


def fitted(front_end, start, batches, config):
    """After a step on each of these batches."""
    batches = iter(batches)
    given = SimpleNamespace(batch=lambda rng, size: next(batches))
    return fit(LearningFrontEnd(front_end), start, given, config, np.random.default_rng(0))


def front_end_steps(examples, strategy, steps):
    """How far PCEN's weights moved at each step."""
    front_end, rng, history = FrontEnd(FrontEndName.PCEN), np.random.default_rng(0), []

    def batches():
        while True:
            history.append(front_end.get_weights()[0])
            yield examples.batch(rng, 2)

    start = weights_of(build(THESIS.pruned_widths, 1))
    end = fitted(front_end, start, batches(), TrainConfig("Test", steps, 1e-3, strategy=strategy))
    assert not np.array_equal(end.kernels[0], start.kernels[0])
    return np.abs(np.diff([*history, front_end.get_weights()[0]], axis=0)).max(axis=(1, 2))


def test_alternating_moves_the_front_end_on_every_other_turn(examples):
    moved = front_end_steps(examples, Strategy(alternates=True), steps=18) > 0
    assert moved.tolist() == [False, False, True, True] * 4 + [False, False]


def test_alternating_holds_the_network_on_the_front_ends_turns(examples):
    """With the front end held too, what those turns are shown can change nothing."""
    start, ends = weights_of(build(THESIS.pruned_widths, 1)), []
    for seed in (1, 2):
        batches = [examples.batch(np.random.default_rng(step % 2 * seed), 2) for step in range(9)]
        config = TrainConfig("Test", 9, 1e-3, strategy=Strategy(True, rate_factor=0))
        ends.append(fitted(FrontEnd(FrontEndName.PCEN), start, batches, config))
    np.testing.assert_allclose(ends[0].kernels[0], ends[1].kernels[0], atol=1e-6)


def test_the_rate_factor_scales_the_front_ends_steps(examples):
    usual, fast = (front_end_steps(examples, Strategy(rate_factor=factor), steps=3) for factor in (1, 10))
    assert fast[1] / usual[1] == pytest.approx(10, rel=0.3)


def test_no_learning_rate_takes_a_filter_out_of_bounds(examples):
    front_end, rng = FrontEnd(FrontEndName.LEAF), np.random.default_rng(0)
    config = TrainConfig("Test", 6, 2e-2, strategy=Strategy(rate_factor=100))
    fitted(
        front_end,
        weights_of(build(THESIS.pruned_widths, 1)),
        (examples.batch(rng, 2) for _ in range(6)),
        config,
    )
    radians = np.array(front_end.filterbank.radians)
    assert radians.min() == 0 and radians.max() <= np.float32(np.pi)
    assert np.isfinite(front_end(examples.batch(rng, 1)[0], training=True)).all()


def test_a_user_trains_eleaf_then_detects_benches_and_cannot_export(aru, site, tmp_path):
    model, plot, scores = tmp_path / "marsh.aru", tmp_path / "filters.png", tmp_path / "scores.csv"
    options = ("--frontend", "eLEAF", "--init", "bark", "--frontend-lr-factor", 2, "--plot", plot)
    status, card, _ = aru("train", site, *options, "--steps", 30, "--out", model)
    distances = Movement.from_arrays(load_model(model).file.arrays).distances()
    assert status == 0 and 0 < distances.min() < distances.max() < 1
    assert "bark start" in card and all(f"{distance:.3f}" in card for distance in distances)
    assert Image.open(plot).format == "PNG"
    assert auc(*window_trials(score_recordings(load_model(model), read_labelled([site])))) > 0.9

    assert aru("detect", site / "0.wav", "--model", model, "--scores", scores, "--no-clips")[0] == 0
    assert len(list(csv.DictReader(scores.read_text().splitlines()))) == 7

    (cost,) = json.loads(aru("bench", "--model", model, "--json")[1])
    assert cost["ms_per_window"] > 0 and cost["stages"][1]["multiply_adds"] > 1e6

    message, _, _ = aru("export", "--model", model, "--out", tmp_path / "c")
    assert "front end eleaf" in message and not (tmp_path / "c").exists()
    message, _, _ = aru("train", site, "--from", model, "--out", tmp_path / "tuned.aru")
    assert "Only a CNN that exports" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model forest --frontend mel", "A forest has its own front end"),
        ("--model protonet --alternate", "A protonet has its own front end"),
        ("--init bark", "contrast learns no filterbank"),
        ("--frontend strf --plot f.png", "strf learns no filterbank"),
        ("--frontend mel --alternate", "mel learns nothing"),
        ("--alternate", "give --frontend pcen"),
        ("--frontend pcen --frontend-lr-factor nan", "Give 0 to 100"),
        ("--frontend td --plot f.doc", "Cannot draw"),
        ("--frontend leaf --from cnn", "with leaf can only be trained from nothing"),
    ],
)
def test_options_that_would_do_nothing_are_refused(aru, site, tmp_path, options, message):
    errors, _, _ = aru("train", site, *options.split(), "--out", tmp_path / "m.aru")
    assert message in errors
