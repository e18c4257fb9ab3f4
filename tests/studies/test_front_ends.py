"""Each front end against the thesis's equations, written out plainly in NumPy, SciPy and librosa."""

import librosa
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from scipy import signal
from scipy.spatial.distance import jensenshannon

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.labels.collection import read_labelled
from aru.model.pcen import Pcen
from aru.model.spectrogram import BAND_HZ, band_power
from aru.studies.front_ends.front_end import FrontEnd
from aru.studies.front_ends.movement import Movement
from aru.studies.front_ends.options import (
    FIXED,
    OF_THE_THESIS,
    WITH_LEARNED_FILTERBANK,
    FilterSpacing,
    FrontEndName,
)
from aru.studies.front_ends.spectra import centres_and_widths_hz
from aru.training.clips import read_at_model_rate
from aru.training.front_end_layers import INITIAL
from aru.training.networks import as_onnx

TAPS = np.arange(-200, 201)[:, None]
FRAME_TIMES = np.arange(-200, 200)[:, None]


@pytest.fixture(scope="module")
def samples():
    """A second of noise, with a rising whistle in its second half."""
    time = np.arange(16_000) / 16_000
    whistle = signal.chirp(time, 300, 1, 7000) * (time > 0.5)
    return (0.01 * np.random.default_rng(0).normal(size=len(time)) + 0.1 * whistle).astype(np.float32)


def output(front_end, samples, training=True):
    """Outside training, a front end runs in ONNX."""
    if training:
        return np.array(front_end(tf.constant(samples[None]), training=True)[0])
    session = onnxruntime.InferenceSession(as_onnx(front_end, tf.TensorSpec((1, None), name="samples")))
    return session.run(None, {"samples": samples[None]})[0][0]


def as_if_trained(name, start=FilterSpacing.MEL):
    front_end, rng = FrontEnd(name, start), np.random.default_rng(0)
    for weight in front_end.trainable_variables:
        weight.assign(weight + rng.normal(0, 0.02, weight.shape))
    return front_end


def power_spectra(samples):
    frames = librosa.util.frame(samples, frame_length=400, hop_length=200, axis=0)
    return signal.periodogram(frames, 16_000, "hann", 512, detrend=False)[1] * 16_000 / 512


def mel_spectrogram(samples):
    low_hz, high_hz = BAND_HZ
    bank = librosa.filters.mel(
        sr=16_000, n_fft=512, n_mels=48, fmin=low_hz, fmax=high_hz, htk=True, norm=None
    )
    return power_spectra(samples) @ bank.T


def running_mean(values, smoothing, start):
    """Equation 5.20."""
    means = [start]
    for value in values:
        means.append((1 - smoothing) * means[-1] + smoothing * value)
    return np.array(means[1:])


def level(bands):
    means = bands.mean(axis=1, keepdims=True)
    return running_mean(means, 1 / 80, means[:40].mean())


def floored(bands):
    return bands + 1e-6 * bands.mean(axis=1, keepdims=True)


def centred_log(bands):
    return 0.3 * (np.log(floored(bands)) - level(np.log(floored(bands))))


def pcen(bands, parameters):
    """Equation 5.23, over the geometric mean of the smoothed bands."""
    smoothed = running_mean(bands, parameters.smoothing, np.exp(np.log(bands[:40]).mean(axis=0)))
    overall = np.exp(np.log(smoothed).mean(axis=1, keepdims=True))
    gained = bands / overall / (smoothed / overall) ** parameters.alpha
    return np.minimum((gained + parameters.delta) ** parameters.root - parameters.delta**parameters.root, 8)


def gaussian(times, sigmas):
    return np.exp(-(times**2) / (2 * sigmas**2)) / (np.sqrt(2 * np.pi) * sigmas)


def gabor(bank):
    """Equation 5.24."""
    return np.exp(1j * np.array(bank.radians) * TAPS) * gaussian(TAPS, np.exp(bank.log_sigmas))


def energies(samples, wavelets, windows, stride=1):
    """Equations 5.18 and 5.27, from every `stride`th output."""
    squared = np.abs(np.column_stack([np.convolve(samples, each, "same") for each in wavelets.T])) ** 2
    frames = [squared[first : first + 400] * windows**2 for first in range(0, len(samples) - 399, 200)]
    return stride * np.sum(np.array(frames)[:, ::stride], axis=1)


def test_spectrogram_is_even_bands_over_their_level(samples):
    bands = power_spectra(samples)[:, 5:245].reshape(-1, 48, 5).mean(axis=2)
    np.testing.assert_allclose(
        output(FrontEnd(FrontEndName.SPECTROGRAM), samples), bands / level(bands), 2e-3
    )


def test_mel_is_librosas_over_its_level(samples):
    bands = mel_spectrogram(samples)
    np.testing.assert_allclose(output(FrontEnd(FrontEndName.MEL), samples), bands / level(bands), 2e-3)


def test_log_mel(samples):
    expected = centred_log(mel_spectrogram(samples))
    np.testing.assert_allclose(output(FrontEnd(FrontEndName.LOG_MEL), samples), expected, atol=1e-3)


def test_pcen_follows_its_equation_and_the_detectors_stream(samples):
    front_end, bands = as_if_trained(FrontEndName.PCEN), band_power(PCEN_FEATURES.framing.power(samples))
    parameters = front_end.later_stages[-1].parameters()
    assert not np.allclose(parameters.alpha, INITIAL.alpha)
    np.testing.assert_allclose(output(front_end, samples), pcen(bands, parameters), atol=1e-3)
    np.testing.assert_allclose(output(front_end, samples), Pcen(parameters, 40).push(bands), atol=1e-3)


def test_strf_convolves_log_mel_with_gabor_functions(samples):
    front_end, spectrogram = as_if_trained(FrontEndName.STRF), centred_log(mel_spectrogram(samples))
    strf, t, f = front_end.later_stages[-1], np.arange(-44, 45)[:, None], np.arange(-4, 5)
    real, imaginary = np.split(output(front_end, samples).reshape(len(spectrogram), 48, -1), 2, axis=2)
    parameters = np.exp(strf.log_frequencies), np.array(strf.orientations), *np.exp(strf.log_sigmas)
    for k, (frequency, gamma, sigma_t, sigma_f) in enumerate(zip(*parameters, strict=True)):
        wave = np.exp(2j * np.pi * frequency * (t * np.cos(gamma) + f * np.sin(gamma)))
        envelope = np.exp(-(t**2 / sigma_t**2 + f**2 / sigma_f**2) / 2) / (2 * np.pi * sigma_t * sigma_f)
        expected = signal.convolve2d(spectrogram, wave * envelope, "same")
        np.testing.assert_allclose(real[..., k] + 1j * imaginary[..., k], expected, atol=1e-3)


def test_td_is_free_filters_under_a_hann_window(samples):
    front_end = as_if_trained(FrontEndName.TD)
    taps = np.array(front_end.filterbank.wavelets())
    bands = energies(samples, taps[:, 0] + 1j * taps[:, 1], signal.get_window("hann", 400)[:, None])
    np.testing.assert_allclose(output(front_end, samples, training=False), centred_log(bands), atol=1e-3)


def test_td_starts_as_gabor_wavelets():
    taps = np.array(FrontEnd(FrontEndName.TD).filterbank.wavelets())
    np.testing.assert_allclose(
        taps[:, 0] + 1j * taps[:, 1], gabor(FrontEnd(FrontEndName.LEAF).filterbank), atol=1e-6
    )


@pytest.mark.parametrize(("training", "stride"), [(False, 1), (True, 20)])
def test_leaf_is_gabor_filters_then_gaussian_windows_then_pcen(samples, training, stride):
    front_end = as_if_trained(FrontEndName.LEAF)
    bank, parameters = front_end.filterbank, front_end.later_stages[-1].parameters()
    bands = energies(samples, gabor(bank), gaussian(FRAME_TIMES, np.exp(bank.log_pooling_sigmas)), stride)
    expected = pcen(floored(bands), parameters)
    np.testing.assert_allclose(output(front_end, samples, training=training), expected, atol=2e-3)


@pytest.mark.parametrize("training", [False, True])
def test_eleaf_sizes_each_group_by_its_filters(samples, training):
    front_end = as_if_trained(FrontEndName.ELEAF)
    bank, groups = front_end.filterbank, []
    windows = gaussian(FRAME_TIMES, np.exp(bank.log_pooling_sigmas))
    for group in np.split(np.arange(48), 8):
        is_kept = np.abs(TAPS) <= np.ceil(6 * np.exp(bank.log_sigmas)[group].max() / 2)
        longest_stride = 16 * np.pi / np.array(bank.radians)[group].max()
        stride = max(each for each in range(1, int(longest_stride) + 1) if 200 % each == 0)
        groups.append(energies(samples, gabor(bank)[:, group] * is_kept, windows[:, group], stride))
    expected = pcen(floored(np.hstack(groups)), front_end.later_stages[-1].parameters())
    np.testing.assert_allclose(output(front_end, samples, training=training), expected, atol=2e-3)
    assert front_end.multiply_adds_per_frame() < FrontEnd(FrontEndName.LEAF).multiply_adds_per_frame() / 37


@pytest.mark.parametrize("name", [FrontEndName.TD, FrontEndName.LEAF])
def test_the_training_stride_hardly_changes_a_real_recording(name, data):
    recording = next(each for each in read_labelled([data / "nips4b"], "train") if each.has_bird)
    samples, front_end = read_at_model_rate(recording)[:48_000], FrontEnd(name)
    exact, strided = (output(front_end, samples, training=training) for training in (False, True))
    assert np.abs(strided - exact).mean() < 0.02 * exact.std()


@pytest.mark.parametrize("name", OF_THE_THESIS)
def test_every_parameter_gets_a_gradient(name, samples):
    front_end = FrontEnd(name)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(front_end(tf.constant(samples[None]), training=True) ** 2)
    weights = front_end.trainable_variables
    counts = {
        FrontEndName.PCEN: 4 * 48,
        FrontEndName.STRF: 4 * 8,
        FrontEndName.TD: 2 * 401 * 48,
        FrontEndName.LEAF: 7 * 48,
        FrontEndName.ELEAF: 7 * 48,
    }
    assert sum(np.size(each) for each in weights) == (0 if name in FIXED else counts[name])
    for gradient in tape.gradient(loss, weights) if weights else ():
        assert np.isfinite(gradient).all()
        assert np.mean(np.array(gradient) != 0) > 0.999


@pytest.mark.parametrize("name", OF_THE_THESIS)
def test_gain_changes_nothing_and_silence_is_finite(name, samples):
    front_end = FrontEnd(name)
    # This puts the noise at the last bit of 16.
    quiet, loud = output(front_end, samples / 500), output(front_end, samples)
    assert np.abs(quiet - loud).mean() < 0.01 * loud.std()
    assert np.isfinite(output(front_end, 0 * samples)).all()


@pytest.mark.parametrize(
    ("start", "scale"),
    [
        (FilterSpacing.LINEAR, lambda hz: hz),
        (FilterSpacing.MEL, lambda hz: librosa.hz_to_mel(hz, htk=True)),
        (FilterSpacing.BARK, lambda hz: 26.81 / (1 + 1960 / hz)),
    ],
)
def test_centres_are_even_on_their_scale(start, scale):
    centres_hz, _ = centres_and_widths_hz(start, np.random.default_rng(0))
    steps = np.diff(scale(np.array([BAND_HZ[0], *centres_hz, BAND_HZ[1]])))
    np.testing.assert_allclose(steps, steps[0])


@pytest.mark.parametrize("seed", range(20))
def test_random_filters_are_in_order_and_leave_no_gap(seed):
    centres_hz, widths_hz = centres_and_widths_hz(FilterSpacing.RANDOM, np.random.default_rng(seed))
    assert (np.diff([BAND_HZ[0], *centres_hz, BAND_HZ[1]]) > 0).all()
    assert ((centres_hz + widths_hz / 2)[:-1] >= (centres_hz - widths_hz / 2)[1:] - 1e-6).all()


@pytest.mark.parametrize("name", WITH_LEARNED_FILTERBANK)
def test_a_filter_passes_half_the_power_at_the_edges_of_its_width(name):
    centres_hz, widths_hz = centres_and_widths_hz(FilterSpacing.LINEAR, np.random.default_rng(0))
    responses = FrontEnd(name, FilterSpacing.LINEAR).filterbank.responses()
    hz = np.linspace(0, 8000, responses.shape[1])
    for response, centre_hz, width_hz in zip(responses, centres_hz, widths_hz, strict=True):
        passed = np.interp(centre_hz + width_hz * np.array([-0.5, 0, 0.5]), hz, response / response.max())
        np.testing.assert_allclose(passed, [0.5, 1, 0.5], atol=0.01)


def test_the_distance_is_scipys():
    before, after = np.random.default_rng(0).random((2, 5, 100), np.float32)
    expected = jensenshannon(before, after, base=2, axis=1)
    np.testing.assert_allclose(Movement(before, 7 * after).distances(), expected, 1e-4)
    np.testing.assert_allclose(Movement(before, 3 * before).distances(), 0, atol=1e-6)
    np.testing.assert_allclose(Movement(np.eye(2), np.eye(2)[::-1]).distances(), 1)
