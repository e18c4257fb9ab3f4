from dataclasses import replace

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aru
from aru.detectors.cnn import contrast
from aru.detectors.cnn.contrast import Contrast
from aru.detectors.cnn.features import MICRO_FEATURES
from aru.model import pcen
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.loading import model_from
from tests.export.builds import PCEN_CNN
from tests.released.sounds import RATE_HZ, probe

HOP_FRAMES = 40


def noisy_bands(seed, frames):
    return np.exp(np.random.default_rng(seed).normal(-12, 2, (frames, 6))).astype(np.float32)


def with_settings(file, **changes):
    return replace(
        file, settings={**file.settings, FEATURE_SETTINGS: file.settings[FEATURE_SETTINGS] | changes}
    )


@given(st.integers(0, 100), st.integers(1, 130), st.integers(0, 130), st.integers(0, 50))
def test_contrast_follows_its_definition(seed, frames, silence_at, silent_frames):
    bands = noisy_bands(seed, frames)
    bands[silence_at : silence_at + silent_frames] = 1e-15
    logs, sounding = np.log(bands.astype(float)), np.flatnonzero(bands[:, 0] > 1e-14)
    expected = np.zeros((frames, 6, 2))
    for frame in sounding:
        heard = sounding[sounding <= frame]
        means = np.average(logs[heard], 0, (1 - 0.0125 / 0.83) ** (frame - heard))
        expected[frame] = np.transpose([0.4 * (logs[frame] - means), 0.2 * (logs[frame] - means.mean())])
    np.testing.assert_allclose(Contrast(HOP_FRAMES).push(bands), expected.clip(-1.2, 3.6), atol=1e-4)


def test_contrast_ignores_gain_and_starts_afresh_after_long_silence():
    bands, stream = noisy_bands(0, 80), Contrast(HOP_FRAMES)
    first = stream.push(bands)
    assert not stream.push(np.full((HOP_FRAMES * 400, 6), 1e-15, np.float32)).any()
    np.testing.assert_allclose(stream.push(bands * 1e4), first, atol=1e-4)


def test_the_short_frames_are_librosas_after_pre_emphasis():
    sound = probe()[:8_000].astype(np.float32) / 2**15
    window = np.pad(np.sin(np.pi * np.arange(250) / 250), (0, 6))
    emphasised = np.pad(librosa.effects.preemphasis(sound, coef=0.95), (0, 6))
    spectra = librosa.stft(emphasised, n_fft=256, hop_length=250, window=window, center=False)
    expected = np.abs(spectra.T) ** 2 * 2 / (256 * np.sum(window**2))
    np.testing.assert_allclose(MICRO_FEATURES.framing.power(sound), expected, rtol=1e-3, atol=1e-13)


def test_scores_follow_the_bands_in_the_file():
    model = aru.load_model("cnn")
    edges = model.file.settings[FEATURE_SETTINGS]["band_edge_bins"]
    moved = model_from(with_settings(model.file, band_edge_bins=[edge + 4 for edge in edges]))
    assert aru.score(moved, probe(), RATE_HZ) != aru.score(model, probe(), RATE_HZ)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"front_end": "leaf"}, "differ in 'front_end'"),
        ({"rate_hz": 32_000}, "differ in 'rate_hz'"),
        ({"from_a_later_version": 1}, "differ in 'from_a_later_version'"),
        ({"resampling": "cubic"}, "damaged"),
        ({"taper": "kaiser"}, "damaged"),
        ({"fft_samples": 2**30}, "damaged"),
        ({"step_samples": 0}, "damaged"),
        ({"step_samples": 199}, "damaged"),
        ({"margin_frames": 1}, "damaged"),
        ({"band_edge_bins": list(range(250, 299))}, "damaged"),
    ],
)
def test_features_that_cannot_be_computed_are_refused(change, message):
    with pytest.raises(aru.AruError, match=message):
        model_from(with_settings(aru.load_model("cnn").file, **change))


def test_a_change_to_a_front_end_refuses_the_models_that_it_would_mis_score(monkeypatch):
    monkeypatch.setitem(contrast.SETTINGS, "contrast_memory_s", 2.0)
    monkeypatch.setattr(pcen, "CEILING", 4.0)
    for model, setting in ("cnn", "contrast_memory_s"), (PCEN_CNN, "pcen_ceiling"):
        with pytest.raises(aru.AruError, match=f"differ in '{setting}'"):
            aru.load_model(model)
