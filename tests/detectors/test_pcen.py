from dataclasses import replace

import librosa
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean

from aru.model.pcen import CEILING, Pcen, PcenParameters

RNG = np.random.default_rng(0)
BANDS = RNG.lognormal(0, 2, (130, 6)).astype(np.float32)
PARAMETERS = PcenParameters(
    *RNG.uniform([0.01, 0.5, 0.5, 0.2], [0.25, 1, 3, 0.6], (6, 4)).T.astype(np.float32)
)


def normalised(bands, parameters=PARAMETERS):
    pcen = Pcen(parameters, 40)
    return np.concatenate([pcen.push(batch) for batch in np.split(bands, [40, 80, 120])])


def test_it_follows_its_equations():
    smoothing, alpha, delta, root = vars(PARAMETERS).values()
    smoothed, expected = gmean(BANDS[:40]), []
    for frame in BANDS.astype(float):
        smoothed = (1 - smoothing) * smoothed + smoothing * frame
        level = smoothed.prod() ** (1 / 6)
        expected.append((frame / (smoothed**alpha * level ** (1 - alpha)) + delta) ** root - delta**root)
    np.testing.assert_allclose(normalised(BANDS), np.minimum(expected, CEILING), atol=1e-4)


def test_with_alpha_one_it_is_librosas():
    ours = normalised(BANDS, replace(PARAMETERS, alpha=np.ones(6, np.float32)))
    for band, (smoothing, _, delta, root) in enumerate(zip(*vars(PARAMETERS).values(), strict=True)):
        start = [(1 - smoothing) * gmean(BANDS[:40, band])]
        theirs = librosa.pcen(
            BANDS[:, band], b=smoothing, gain=1, bias=delta, power=root, eps=1e-12, zi=start
        )
        np.testing.assert_allclose(ours[:, band], np.minimum(theirs, CEILING), atol=1e-4)


@given(st.floats(-120, 60))
def test_gain_cancels(decibels):
    np.testing.assert_allclose(normalised(BANDS * 10 ** (decibels / 10)), normalised(BANDS), atol=1e-3)
