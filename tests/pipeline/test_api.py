import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
import soundfile

import aru
from tests.testbed.loudness import Loudness, pcm16, tones

SOUND = pcm16(tones(4.2, [(3.1, 3.2)], channels=2))


def test_importing_aru_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", "import aru, sys; assert 'numpy' not in sys.modules"], check=True)


def test_integers_floats_and_channels_score_alike():
    windows = aru.score(Loudness(), SOUND, 16_000, channel=1)
    assert [window.start_s for window in windows if window.score > 0.25] == [2.5, 3.0]
    assert windows[-1].end_s == 4.2
    assert aru.score(Loudness(), SOUND[:, 0] / 2**15, 16_000) == windows
    swapped = aru.score(Loudness(), SOUND[:, ::-1].astype(np.int32) << 16, 16_000, channel=2)
    assert swapped == [replace(window, channel=2) for window in windows]


@pytest.mark.parametrize(
    ("samples", "rate_hz"), [(SOUND.T, 16_000), (SOUND.astype(np.int64), 16_000), (SOUND, 0)]
)
def test_an_array_that_would_be_misread_is_refused(samples, rate_hz):
    with pytest.raises(aru.AruError, match="Cannot score"):
        aru.score(Loudness(), samples, rate_hz)


def test_segments_of_a_file_hold_its_samples_and_time(tmp_path):
    path = tmp_path / "SM4_20190522_050000.wav"
    soundfile.write(path, SOUND, 16_000)
    [segment] = aru.segments(Loudness(), str(path))
    assert segment.timestamp == datetime(2019, 5, 22, 5, 0, 1, 500_000)
    assert np.array_equal(segment.samples, SOUND[24_000:])
    assert not list(aru.segments(Loudness(), path, threshold=0.9))


def test_a_models_name_will_do(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.01, 32_000), 16_000)
    assert [each.end_s for each in aru.segments("cnn-micro", path, threshold=0)] == [2]
    assert len(aru.score("cnn-micro", *soundfile.read(path))) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: list(aru.segments("cnn", ".")), "is a folder"),
        (lambda: aru.segments("cnn", np.zeros(9)), "use aru.score"),
        (lambda: aru.score("cnn", "a.wav", 16_000), "use aru.segments"),
        (lambda: aru.score("cnn", (np.zeros(9), 16_000), 16_000), "a pair"),
        (lambda: aru.score(np.zeros(9), "cnn", 16_000), "first argument is ndarray"),
        (lambda: aru.score("cnn", np.zeros(9), 44.1), "such as 48000"),
        (lambda: aru.load_model(None), "a name or a path"),
    ],
)
def test_the_usual_mistakes_are_explained(call, cause):
    with pytest.raises(aru.AruError, match=cause):
        call()


def test_loading_in_threads_leaves_standard_error_where_it_was():
    before = os.fstat(2)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(aru.load_model, ["cnn"] * 24))
    assert os.path.samestat(before, os.fstat(2))
