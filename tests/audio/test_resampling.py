from fractions import Fraction

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from aru.audio.resampling import Resampling, ToModelRate, resample

RATES_HZ = [22_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000, 250_000, 384_000]


def noise(count):
    return np.random.default_rng(count).normal(0, 0.2, count).astype(np.float32)


def gain_db(tone_hz, rate_hz):
    tone = np.sin(2 * np.pi * tone_hz * np.arange(rate_hz) / rate_hz).astype(np.float32)
    return 20 * np.log10(resample(tone, rate_hz, Resampling.SHORT)[100:-100].std() * np.sqrt(2))


@pytest.mark.parametrize("rate_hz", RATES_HZ)
def test_the_short_filter_is_scipys_polyphase_one(rate_hz):
    up, down = Fraction(16_000, rate_hz).as_integer_ratio()
    taps = signal.firwin(16 * down + 1, 1 / down, window=("kaiser", 5.65))
    expected = signal.resample_poly(sound := noise(rate_hz), up, down, window=taps)
    np.testing.assert_allclose(resample(sound, rate_hz, Resampling.SHORT), expected, atol=5e-4)


@pytest.mark.parametrize("rate_hz", [32_000, 44_100, 48_000, 384_000])
def test_it_passes_the_birds_and_stops_the_bush_crickets(rate_hz):
    assert all(abs(gain_db(tone_hz, rate_hz)) < 0.05 for tone_hz in (200, 3_000, 6_200))
    assert all(gain_db(tone_hz, rate_hz) < -57 for tone_hz in (9_900, 12_000, 15_500))


@given(st.sampled_from(RATES_HZ), st.integers(0, 60_000), st.lists(st.integers(0, 60_000), max_size=8))
def test_block_size_changes_no_sample_and_the_length_is_soxrs(rate_hz, count, cuts):
    sound, resampler = noise(count), ToModelRate(rate_hz, Resampling.SHORT)
    blocks = [resampler.push(block) for block in np.split(sound, sorted(cuts))]
    whole = resample(sound, rate_hz, Resampling.SHORT)
    assert np.array_equal(np.concatenate([*blocks, resampler.finish()]), whole)
    assert len(whole) == len(resample(sound, rate_hz, Resampling.SOXR))


@pytest.mark.parametrize("rate_hz", [8_000, 11_025, 44_101])
def test_low_and_odd_rates_go_through_soxr(rate_hz):
    expected = soxr.resample(sound := noise(9_000), rate_hz, 16_000)
    np.testing.assert_allclose(resample(sound, rate_hz, Resampling.SHORT), expected, atol=1e-6)
