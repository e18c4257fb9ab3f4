from dataclasses import astuple, replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from aru.detectors.cnn.features import MICRO_FEATURES, PCEN_FEATURES
from aru.detectors.cnn.shipped import STUDENTS
from aru.detectors.cnn.training.designs import MICRO, STANDARD, THESIS
from aru.detectors.cnn.training.examples import band_examples
from aru.detectors.cnn.training.fitting import TrainConfig, fit, logits_of
from aru.detectors.cnn.training.inputs import FixedFrontEnd
from aru.detectors.cnn.training.network import Architecture, Weights, restore, untrained
from aru.detectors.cnn.training.trainer import prune, scenes_for, train_cnn
from aru.evaluation.metrics import auc
from aru.evaluation.scored import score_recordings
from aru.evaluation.trials import window_trials
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, NO_BIRD, UNSURE
from aru.model.loading import load_model, model_from
from aru.model.pcen import Pcen, PcenParameters
from aru.pipeline.scoring import score
from aru.studies.waveform_cnn.recipe import train_pcen_cnn
from aru.training.front_end_layers import INITIAL, LearnablePcen
from aru.training.plan import Strategy
from aru.training.scenes import span_truth
from tests.export.builds import PCEN_CNN, Build, assert_scores_agree
from tests.testbed import speech


@pytest.fixture(scope="module", params=STUDENTS)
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
    weights = Weights.from_arrays(cnn.file.arrays, Architecture.of(cnn.file))
    return weights, np.array(FixedFrontEnd(cnn.features, cnn.file.arrays)(log_bands))


def assert_int8_scores_as_float(cnn, scenes, largest_gap=0.12):
    weights, inputs = weights_and_inputs(cnn, scenes)
    trained = 1 / (1 + np.exp(-np.array(restore(weights)(inputs))[:, :, 0, 0]))
    assert np.ptp(trained) > 0.8
    streamed = [[window.score for window in score(cnn, scene.samples, 16_000)] for scene in scenes]
    assert_scores_agree(np.array(streamed), trained, mean_gap=0.015, largest_gap=largest_gap)


def test_numpys_pcen_matches_trainings(scenes):
    parameters = PcenParameters.from_arrays(load_model(PCEN_CNN).file.arrays)
    log_bands = examples_for(PCEN_FEATURES, scenes).log_bands(np.arange(16))
    streamed = [Pcen(parameters, PCEN_FEATURES.hop_frames).push(bands) for bands in np.exp(log_bands)]
    np.testing.assert_allclose(streamed, LearnablePcen(parameters)(log_bands), atol=1e-3)


def test_the_streamed_int8_model_scores_as_the_float_one_did_in_training(cnn, scenes):
    # The last layers of `cnn` are rounded in steps up to four times as coarse as those of `cnn-micro`.
    assert_int8_scores_as_float(cnn, scenes, largest_gap=0.2 if cnn.file.name == "cnn" else 0.12)


def test_the_shipped_network_is_all_integers_and_as_its_recipe_says(cnn):
    tensors = Interpreter(model_content=cnn.file.networks["cnn.tflite"]).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    design, _ = STUDENTS[cnn.file.name]
    assert Architecture.of(cnn.file) == design.architecture
    assert Weights.from_arrays(cnn.file.arrays).widths == design.pruned_widths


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
    file = train_pcen_cnn(mixer, Strategy(), steps=10, seed=0)
    assert Weights.from_arrays(file.arrays).widths == THESIS.pruned_widths
    assert model_from(file).features == PCEN_FEATURES
    for learned, initial in zip(
        astuple(PcenParameters.from_arrays(file.arrays)), astuple(INITIAL), strict=True
    ):
        assert np.mean(np.abs(learned / initial - 1) > 1e-4) > 0.8


def test_a_new_cnn_has_the_shipped_design_and_learns_birds_and_speech(mixer, site, data, tmp_path):
    model = model_from(train_cnn(mixer, steps=300, seed=0))
    assert Architecture.of(model.file) == STANDARD.architecture
    assert auc(*window_trials(score_recordings(model, read_labelled([site])))) > 0.95
    # Its labels hold no speech at all.
    voices = speech.read_voices(data, 8)
    assert speech.speech_stored(speech.Gate(model), speech.mixtures(voices, data, 0)) < 0.15
    assert "ARU_HEARS_SPEECH 1" in (Build(tmp_path, model.file, "c").folder / "src/aru_config.h").read_text()


def test_a_student_learns_birds_from_labels_and_speech_from_its_teacher_alone(scenes):
    examples, rng = examples_for(MICRO_FEATURES, scenes), np.random.default_rng(0)
    examples.truth[:, 1] = UNSURE
    birds = span_truth(examples.truth[:, 0])
    # This teacher has no view on birds, and hears speech wherever there is none of them.
    taught = np.stack([np.nan * birds, np.where(birds == NO_BIRD, 4, -4)], axis=-1).astype(np.float32)
    front_end, start = (
        FixedFrontEnd(MICRO_FEATURES),
        untrained(MICRO.architecture, MICRO.pruned_widths, 2, 2, rng),
    )
    learned = fit(front_end, start, replace(examples, teacher_logits=taught), TrainConfig("Test", 100), rng)
    logits = logits_of(front_end, restore(learned), examples)
    bird_gap, speech_gap = logits[birds == BIRD].mean(axis=0) - logits[birds == NO_BIRD].mean(axis=0)
    assert bird_gap > 2 and speech_gap < -2


def test_the_scenes_of_a_long_training_stop_growing():
    assert scenes_for(100) < scenes_for(2_000) < scenes_for(5_000) == scenes_for(100_000)
