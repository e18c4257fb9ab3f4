from dataclasses import astuple

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from aru.detectors.cnn.features import FRAMING, HOP_FRAMES
from aru.detectors.cnn.training.network import FULL_WIDTHS, PRUNED_WIDTHS, Weights, restore, with_margins
from aru.detectors.cnn.training.pruning import prune
from aru.detectors.cnn.training.recipe import train_cnn
from aru.detectors.loading import load_model
from aru.detectors.pcen import Pcen, PcenParameters
from aru.detectors.spectrogram import band_power
from aru.pipeline.scoring import score
from aru.training.plan import Strategy
from aru.training.stages import INITIAL, LearnablePcen


@pytest.fixture(scope="module")
def cnn():
    return load_model("cnn")


@pytest.fixture(scope="module")
def scenes(mixer):
    rng = np.random.default_rng(1)
    return [mixer.scene(rng).samples for _ in range(16)]


@pytest.fixture(scope="module")
def log_bands(scenes):
    return np.log([band_power(FRAMING.power(samples)) for samples in scenes])


def network_input(log_bands, parameters):
    return np.array(with_margins(LearnablePcen(parameters)(log_bands)))


def test_numpys_pcen_matches_trainings(cnn, log_bands):
    streamed = [Pcen(cnn.pcen, HOP_FRAMES).push(bands) for bands in np.exp(log_bands)]
    np.testing.assert_allclose(streamed, LearnablePcen(cnn.pcen)(log_bands), atol=1e-3)


def test_all_four_parameters_were_learned_per_band(cnn):
    assert all(np.ptp(values) > 0.1 * np.mean(values) for values in astuple(cnn.pcen))


def test_the_streamed_int8_model_scores_as_the_float_one_did_in_training(cnn, scenes, log_bands):
    logits = restore(Weights.from_arrays(cnn.file.arrays))(network_input(log_bands, cnn.pcen))
    trained = 1 / (1 + np.exp(-np.array(logits)[:, :, 0, 0]))
    streamed = [[window.score for window in score(cnn, samples, 16_000)] for samples in scenes]
    assert np.ptp(trained) > 0.8
    assert np.abs(streamed - trained).mean() < 0.015


def test_the_shipped_network_is_all_integers(cnn):
    tensors = Interpreter(model_content=cnn.file.networks["cnn.tflite"]).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}


def test_pruning_drops_the_channels_that_do_nothing(cnn, log_bands):
    weights, inputs = Weights.from_arrays(cnn.file.arrays), network_input(log_bands, cnn.pcen)
    kernels = [kernel.copy() for kernel in weights.kernels]
    kernels[2][:, :, 3:7] = 0
    weights = Weights(kernels, weights.biases)
    widths = (PRUNED_WIDTHS[0], PRUNED_WIDTHS[1] - 4, *PRUNED_WIDTHS[2:])
    pruned = prune(weights, widths, inputs)
    assert pruned.widths == widths
    np.testing.assert_allclose(restore(pruned)(inputs), restore(weights)(inputs), atol=1e-3)


def test_training_moves_every_pcen_parameter_and_ends_pruned(mixer):
    full, file = train_cnn(mixer, steps=10, seed=0, strategy=Strategy())
    assert (Weights.from_arrays(full).widths, Weights.from_arrays(file.arrays).widths) == (
        FULL_WIDTHS,
        PRUNED_WIDTHS,
    )
    for learned, initial in zip(astuple(PcenParameters.from_arrays(full)), astuple(INITIAL), strict=True):
        assert np.mean(np.abs(learned / initial - 1) > 1e-4) > 0.8
