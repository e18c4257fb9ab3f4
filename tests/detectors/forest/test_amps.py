import librosa
import numpy as np
import pytest
import scipy.stats
import soundfile
import soxr

from aru.detectors.forest import amps
from aru.detectors.forest.amps import NoiseReducer, active_frames
from aru.detectors.forest.features import NAMES, window_features
from aru.model.spectrogram import BIN_FREQUENCIES_HZ, band_power

RATE = 16_000
TIME = np.arange(3 * RATE) / RATE


def tone(hz, amplitude=0.1):
    return amplitude * np.sin(2 * np.pi * hz * TIME)


def features(samples, window=2):
    return dict(zip(NAMES, window_features(samples.astype(np.float32))[window], strict=True))


def power(samples):
    return amps.FRAMING.power(samples.astype(np.float32))


@pytest.fixture(scope="module")
def song(data):
    samples, rate = soundfile.read(data / "nips4b/train/nips4b_birds_trainfile001.flac", dtype="float32")
    return soxr.resample(samples, rate, RATE)


def test_a_spectrum_sums_to_the_mean_square():
    assert power(tone(2000)).sum(axis=1) == pytest.approx(0.1**2 / 2, rel=1e-4)


def test_white_noise_has_flat_bands():
    bands = band_power(power(np.random.default_rng(0).normal(size=30 * RATE))).mean(axis=0)
    assert bands == pytest.approx(1 / 256, rel=0.1)


def test_spectra_centroid_and_rolloff_match_librosa(song):
    # librosa centres a short window in its FFT frame.
    magnitude = np.abs(
        librosa.stft(np.pad(song, 96), n_fft=512, hop_length=160, win_length=320, center=False)
    )
    ours = power(song)
    np.testing.assert_allclose(ours / ours.max(), (magnitude.T / magnitude.max()) ** 2, atol=1e-5)

    centroid_hz, rolloff_hz = amps.centroid_and_rolloff_hz(ours)
    np.testing.assert_allclose(centroid_hz, librosa.feature.spectral_centroid(S=magnitude, sr=RATE)[0], 1e-3)
    theirs = librosa.feature.spectral_rolloff(S=magnitude, sr=RATE, roll_percent=0.95)[0]
    assert np.mean(rolloff_hz == theirs) > 0.99
    np.testing.assert_allclose(rolloff_hz, theirs, atol=RATE / 512)


@pytest.mark.parametrize("hz", [900, 1500, 2750, 4400, 6100, 7200])
def test_a_tone_gives_its_own_pitch_and_centroid(hz):
    found = features(tone(hz))
    assert found["pitch_mean"] == pytest.approx(hz, rel=0.005)
    assert found["centroid_mean"] == pytest.approx(hz, rel=0.01)
    assert hz <= found["rolloff_mean"] <= hz + 120
    assert found["pitch_variance"] < 1
    assert found["am_hz"] == found["am_depth"] == 0


def test_pitch_follows_a_warble_as_librosas_yin_does():
    warble = np.sin(2 * np.pi * np.cumsum(2500 + 250 * np.sin(2 * np.pi * 3 * TIME)) / RATE)
    ours = amps.AmpsFrames().push(power(warble))[:, 2]
    fine = soxr.resample(warble, RATE, 4 * RATE)
    theirs = librosa.yin(
        fine, fmin=800, fmax=8000, sr=4 * RATE, frame_length=1280, hop_length=640, center=False
    )
    np.testing.assert_allclose(ours[25:], theirs[25:], rtol=0.015)


def test_the_adaptive_lowest_pitch_prevents_an_octave_error():
    # Together these repeat at 1 kHz, where the spectrogram has nothing.
    assert features(tone(2000) + tone(3000))["pitch_mean"] != pytest.approx(1000, rel=0.1)


def test_a_sweep_has_the_moments_of_a_uniform_distribution():
    found = features(np.sin(2 * np.pi * np.cumsum(2000 + 600 * TIME) / RATE))
    assert found["pitch_mean"] == pytest.approx(2900, rel=0.005)
    assert found["pitch_variance"] == pytest.approx(600**2 / 12, rel=0.03)
    assert found["centroid_variance"] == pytest.approx(600**2 / 12, rel=0.03)
    assert found["rolloff_variance"] == pytest.approx(600**2 / 12, rel=0.05)
    assert found["pitch_skewness"] == pytest.approx(0, abs=0.05)
    assert found["pitch_kurtosis"] == pytest.approx(1.8, abs=0.05)


def test_moments_match_scipy():
    values = np.random.default_rng(0).gamma(2, 500, 80).astype(np.float32)
    expected = (
        values.mean(),
        values.var(),
        scipy.stats.skew(values),
        scipy.stats.kurtosis(values, fisher=False),
    )
    assert amps.moments(values) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("hz", "index"), [(1, 0.5), (4, 0.3), (10, 0.8)])
def test_modulation_gives_its_frequency_and_depth(hz, index):
    found = features(tone(3000) * (1 + index * np.sin(2 * np.pi * hz * TIME)))
    assert found["am_hz"] == hz
    assert found["am_prominence"] > 100
    # The RMS envelope's swing, as a share of the waveform's peak.
    assert found["am_depth"] == pytest.approx(2 * index / np.sqrt(2) / (1 + index), rel=0.06)


@pytest.mark.parametrize(("hz", "index"), [(25, 0.5), (4, 0.003)])
def test_fast_or_shallow_modulation_is_none(hz, index):
    assert features(tone(3000) * (1 + index * np.sin(2 * np.pi * hz * TIME)))["am_hz"] == 0


def test_the_gate_shuts_on_rumble_and_opens_for_a_bird_over_it():
    assert features(tone(100, 0.5) + tone(3000, 0.01))["centroid_mean"] == 0
    assert features(tone(100, 0.5) + tone(3000, 0.1))["pitch_mean"] == pytest.approx(3000, rel=0.01)


def test_the_gate_ignores_a_blip_and_passes_a_call():
    in_band = np.zeros(100, np.float32)
    in_band[20:23] = in_band[50:80] = 1
    active = active_frames(in_band[None], np.ones(100, np.float32))[0]
    assert active[50:80].all()
    assert not active[:45].any()


def test_noise_reduction_keeps_the_three_strongest_filters():
    reduced, lowest_hz = NoiseReducer().push(power(tone(1000, 0.01) + tone(2000) + tone(4000) + tone(6350)))
    kept = [reduced[-1, np.abs(BIN_FREQUENCIES_HZ - hz) < 50].sum() > 0 for hz in (1000, 2000, 4000, 6350)]
    assert kept == [False, True, True, True]
    assert 1850 < lowest_hz[-1] < 2000


def test_a_whistle_stands_over_its_floor_in_its_own_band_group():
    noise = np.random.default_rng(0).normal(0, 0.001, len(TIME))
    quiet, whistle = features(noise), features(noise + tone(4000, 0.02) * (np.abs(TIME - 1.5) < 0.1))
    # 2e-4 of power in a band 6 bins wide, over noise of 1e-6 in 256 bins.
    assert whistle["peak_max"] == pytest.approx(10 * np.log10(2e-4 / 6 / (1e-6 / 256)), abs=5)
    assert whistle["loudest_band"] == pytest.approx(30.5, abs=1)
    assert whistle["group3_ridge"] > 25 > 10 > quiet["group3_ridge"]
    assert whistle["group0_peak"] == pytest.approx(quiet["group0_peak"], abs=0.1)


def test_gain_changes_no_feature(song):
    quiet, loud = window_features(song), window_features(song * 16)
    assert np.mean(np.isclose(quiet, loud, rtol=0.02, atol=0.02)) > 0.99
