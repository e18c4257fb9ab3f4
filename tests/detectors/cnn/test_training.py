from dataclasses import astuple

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.detectors.cnn.shipped import MICRO, PUPILS
from aru.detectors.cnn.training.examples import band_examples
from aru.detectors.cnn.training.network import PRUNED_WIDTHS, Architecture, Weights, restore
from aru.detectors.cnn.training.pruning import prune
from aru.detectors.cnn.training.recipe import fine_tune_cnn, train_cnn
from aru.detectors.cnn.training.teaching import Lesson, answers_of, learn, network_input, untrained
from aru.detectors.loading import load_model, model_from, speech_model_for
from aru.detectors.pcen import Pcen, PcenParameters
from aru.errors import AruError
from aru.labels.recording import BIRD, NO_BIRD
from aru.pipeline.scoring import score
from aru.training.plan import Strategy
from aru.training.scenes import span_truth
from aru.training.stages import INITIAL, LearnablePcen
from tests.released.test_models import FOLDER


@pytest.fixture(scope="module", params=PUPILS)
def cnn(request):
    return load_model(request.param)


@pytest.fixture(scope="module")
def scenes(mixer):
    rng = np.random.default_rng(1)
    return [mixer.scene(rng) for _ in range(32)]


def examples_for(features, scenes):
    return band_examples([features], scenes, len(scenes))[0]


def weights_and_inputs(cnn, scenes):
    log_bands = examples_for(cnn.features, scenes).log_bands(np.arange(len(scenes)))
    return Weights.from_arrays(cnn.file.arrays, Architecture.of(cnn.file)), network_input(
        log_bands, cnn.features
    )


def scores_of(model, scenes):
    return np.array([[window.score for window in score(model, scene.samples, 16_000)] for scene in scenes])


def test_numpys_pcen_matches_trainings(scenes):
    parameters = PcenParameters.from_arrays(load_model(FOLDER / "cnn.aru").file.arrays)
    log_bands = examples_for(PCEN_FEATURES, scenes).log_bands(np.arange(16))
    streamed = [Pcen(parameters, PCEN_FEATURES.hop_frames).push(bands) for bands in np.exp(log_bands)]
    np.testing.assert_allclose(streamed, LearnablePcen(parameters)(log_bands), atol=1e-3)


def test_the_streamed_int8_model_scores_as_the_float_one_did_in_training(cnn, scenes):
    weights, inputs = weights_and_inputs(cnn, scenes)
    trained = 1 / (1 + np.exp(-np.array(restore(weights)(inputs))[:, :, 0, 0]))
    assert np.ptp(trained) > 0.8
    assert np.abs(scores_of(cnn, scenes) - trained).mean() < 0.015


def test_the_shipped_network_is_all_integers_and_as_its_recipe_says(cnn):
    tensors = Interpreter(model_content=cnn.file.networks["cnn.tflite"]).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    pupil = PUPILS[cnn.file.name]
    assert Architecture.of(cnn.file) == pupil.architecture
    assert Weights.from_arrays(cnn.file.arrays).widths == pupil.pruned_widths


def test_pruning_drops_the_channels_that_do_nothing(cnn, scenes):
    weights, inputs = weights_and_inputs(cnn, scenes)
    kernels = [kernel.copy() for kernel in weights.kernels]
    kernels[2][:, :, 3:7] = 0
    weights = Weights(kernels, weights.biases, weights.architecture)
    widths = (weights.widths[0], weights.widths[1] - 4, *weights.widths[2:])
    pruned = prune(weights, widths, inputs)
    assert pruned.widths == widths
    np.testing.assert_allclose(restore(pruned)(inputs), restore(weights)(inputs), atol=1e-3)


def test_training_moves_every_pcen_parameter_and_ends_pruned(mixer):
    file = train_cnn(mixer, steps=10, seed=0, strategy=Strategy())
    assert Weights.from_arrays(file.arrays).widths == PRUNED_WIDTHS
    assert model_from(file).features == PCEN_FEATURES
    for learned, initial in zip(
        astuple(PcenParameters.from_arrays(file.arrays)), astuple(INITIAL), strict=True
    ):
        assert np.mean(np.abs(learned / initial - 1) > 1e-4) > 0.8


def test_a_pupil_learns_birds_from_labels_and_speech_from_its_teacher_alone(scenes):
    examples, rng = examples_for(MICRO.features, scenes), np.random.default_rng(0)
    examples.truth[:, 1] = -1
    birds = span_truth(examples.truth[:, 0])
    # This teacher has no view on birds, and hears speech wherever there is none of them.
    answers = np.stack([0 * birds, np.where(birds == NO_BIRD, 4, -4)], axis=-1)[:, :, None].astype(np.float32)
    start = untrained(MICRO, PUPILS["cnn-micro"].pruned_widths, rng)
    logits = answers_of(learn(start, Lesson("Test", examples, 100, answers=answers), rng), examples)[:, :, 0]
    bird_gap, speech_gap = logits[birds == BIRD].mean(axis=0) - logits[birds == NO_BIRD].mean(axis=0)
    assert bird_gap > 0.5 and speech_gap < -2


def test_fine_tuning_starts_from_the_model_and_leaves_speech_to_the_shipped_one(mixer, scenes):
    base = load_model("cnn-micro")
    tuned = model_from(fine_tune_cnn(base.file, mixer, steps=2, seed=0, strategy=Strategy()))
    assert np.abs(scores_of(tuned, scenes) - scores_of(base, scenes)).mean() < 0.1
    assert score(tuned, scenes[0].samples, 16_000)[0].speech is None
    assert speech_model_for(tuned).file.name == "cnn"
    with pytest.raises(AruError, match="does not learn"):
        fine_tune_cnn(base.file, mixer, steps=2, seed=0, strategy=Strategy(alternates=True))
