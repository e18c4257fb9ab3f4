"""What all the shipped models promise."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aru.labels.collection import read_labelled
from aru.model.loading import load_model
from aru.pipeline.scoring import ScoreStream, score
from aru.resources import SHIPPED_MODELS
from tests.testbed import robustness, speech
from tests.testbed.figures import measure
from tests.testbed.needs import ROOT

RATE = 48_000
TIME = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))
WARBLE = 0.01 * NOISE + 0.2 * np.sin(2 * np.pi * 3500 * TIME + 90 * np.sin(50 * TIME)) * (TIME % 0.7 < 0.3)
FAULTS = {
    "silence": 0 * TIME,
    "hiss": 0.05 * NOISE,
    "last bit": np.round(0.4 * NOISE) / 2**15,
    "hum": 0.3 * np.sin(2 * np.pi * 50 * TIME),
    "buzz": sum(0.2 / k * np.sin(2 * np.pi * 60 * k * TIME) for k in range(1, 12)) + 1e-4 * NOISE,
    "offset": 0 * TIME + 0.4,
    "offset and hiss": 0.4 + 0.001 * NOISE,
    "clipped noise": np.clip(20 * NOISE, -1, 1),
    "clipped hum": np.clip(30 * np.sin(2 * np.pi * 50 * TIME), -1, 1),
    "not a number": np.where(TIME % 1 < 0.001, np.nan, 0.01 * NOISE),
}


@pytest.fixture(scope="module", params=SHIPPED_MODELS)
def model(request):
    return load_model(request.param)


@pytest.fixture(scope="module")
def nips4b(data):
    return [soundfile.read(each.path, dtype="float32") for each in read_labelled([data / "nips4b"], "test")]


def flags(model, samples, rate=RATE):
    return robustness.flags(model, (samples.astype(np.float32), rate))


@given(st.sampled_from([8_000, 16_000, 22_050, 48_000]), st.lists(st.integers(0, 60_000), max_size=8))
def test_block_size_changes_no_score(model, rate, cuts):
    samples = WARBLE[:60_000].astype(np.float32)
    stream = ScoreStream(model, rate)
    windows = [window for block in np.split(samples, sorted(cuts)) for window in stream.push(block)]
    assert windows + stream.finish() == score(model, samples, rate)


@pytest.mark.parametrize("samples", [1, 300, 400, 7_999, 8_200, 16_000, 16_001, 16_200, 24_000, 24_161])
def test_windows_cover_a_stream_of_any_length(model, samples):
    windows = score(model, WARBLE[:samples].astype(np.float32), 16_000)
    assert [window.start_s for window in windows] == [index / 2 for index in range(len(windows))]
    assert windows[-1].end_s == samples / 16_000
    assert all(window.end_s < samples / 16_000 for window in windows[:-1])
    assert all(0 <= window.score <= 1 for window in windows)


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_raise_no_flag(model, fault):
    assert all(window.score < model.file.threshold for window in score(model, FAULTS[fault], RATE))


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
@pytest.mark.parametrize("height", [0.01, 0.05, 0.5])
@pytest.mark.parametrize(
    ("period_s", "length_s", "buzz_hz"),
    [(0.1, 0.004, 0), (0.341, 0.001, 0), (1.024, 0.05, 600)],
    ids=["ticks", "clicks", "card"],
)
def test_a_recorders_own_ticks_raise_no_flag(name, height, period_s, length_s, buzz_hz):
    time = np.arange(60 * RATE) / RATE
    pulses = (time % period_s < length_s) * (time * buzz_hz % 1 < 0.3)
    assert not flags(
        load_model(name), height * pulses + np.random.default_rng(0).normal(0, 0.003, len(time))
    ).any()


def test_a_call_counts_in_a_short_file_and_at_the_very_end(model):
    assert flags(model, WARBLE[: RATE // 2]).all()
    assert flags(model, np.concatenate([0.01 * NOISE[: 3 * RATE], WARBLE[: RATE // 4]]))[-1]


@pytest.mark.parametrize("change", ["+20 dB", "-20 dB", "22.05 kHz", "96 kHz"])
def test_gain_and_rate_change_few_flags(model, nips4b, change):
    assert robustness.agreement(model, nips4b[::4], robustness.CHANGES[change]) >= 0.95


def test_a_bird_that_is_already_singing_is_flagged(model, data):
    mid_stream, opening = robustness.opening_recalls(model, read_labelled([data / "nips4b"], "test"))
    assert opening >= mid_stream - (0.03 if model.file.name == "forest" else 0.075)


def test_ten_minutes_of_chorus_do_not_become_the_floor(model, data):
    dawn, rate = soundfile.read(data / "cards/songmeter/S4A03895_20190522_060000.wav", dtype="float32")
    assert flags(model, np.tile(dawn, 62), rate)[-40:].mean() >= 0.95


def test_low_voices_count(data):
    cnn = load_model("cnn")
    birds = read_labelled([data / "birds", data / "esc50", data / "park"], "test")
    low = [
        each for each in birds if each.label.endswith(("dove", "Pigeon", "crow", "rook", "raven", "cuckoo"))
    ]
    assert len(low) == 16
    assert sum(flags(cnn, *soundfile.read(each.path)).any() for each in low) >= 13


# A little short of docs/measurements/accuracy.md, so that no change makes a model worse unnoticed.
FLOORS = {
    "World calls kept": {"cnn": 0.975, "cnn-micro": 0.975, "forest": 0.975},
    "Other voices kept": {"cnn": 0.97, "cnn-micro": 0.97, "forest": 0.97},
    "Soundscape calls kept": {"cnn": 0.86, "cnn-micro": 0.89, "forest": 0.9},
    "Mallard calls kept": {"cnn": 0.9, "cnn-micro": 0.9, "forest": 0.9},
    "Night calls kept": {"cnn": 0.92, "cnn-micro": 0.9, "forest": 0.9},
    "NIPS4B calls kept": {"cnn": 0.97, "cnn-micro": 0.945, "forest": 0.97},
    "NIPS4B recall": {"cnn": 0.9, "cnn-micro": 0.87, "forest": 0.9},
    "NIPS4B AUC": {"cnn": 0.97, "cnn-micro": 0.955, "forest": 0.965},
    "DCASE AUC": {"cnn": 0.85, "cnn-micro": 0.85, "forest": 0.85},
}
CEILINGS = {
    "Noise flagged": {"cnn": 0.12, "cnn-micro": 0.14, "forest": 0.145},
    "Wild noise flagged": {"cnn": 0.14, "cnn-micro": 0.185, "forest": 0.175},
    "Night noises kept": {"cnn": 0.25, "cnn-micro": 0.29, "forest": 0.34},
    "Frogs flagged": {"cnn": 0.2, "cnn-micro": 0.2, "forest": 0.26},
}


def test_accuracy_holds(model, data):
    figures, name = measure(model, data), model.file.name
    assert not {each: figures[each] for each, floor in FLOORS.items() if figures[each] < floor[name]}
    assert not {each: figures[each] for each, ceiling in CEILINGS.items() if figures[each] > ceiling[name]}


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_speech_is_muted_and_owls_are_not(name, data):
    figures = speech.measure(load_model(name), data)
    assert figures.speech_stored <= 0.05
    assert figures.quieter_speech_stored <= {"cnn": 0.08, "cnn-micro": 0.16}[name]
    assert figures.close_phrases_stored <= {"cnn": 0.04, "cnn-micro": 0.08}[name]
    assert figures.distant_speech_stored <= {"cnn": 0.08, "cnn-micro": 0.15}[name]
    assert figures.other_voices_muted <= 0.025


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
@pytest.mark.parametrize("period_s", [4, 7])
def test_a_wailing_siren_raises_no_flag(name, period_s):
    time = np.arange(20 * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(1000 + 400 * np.sin(2 * np.pi * time / period_s)) / RATE
    siren = 0.1 * np.sin(phase) + 0.02 * np.sin(3 * phase)
    assert not flags(load_model(name), siren + np.random.default_rng(0).normal(0, 0.003, len(time))).any()


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_fifteen_minutes_of_faint_hiss_raise_no_flag(name):
    hiss = np.round(np.random.default_rng(1).normal(0, 3, 900 * 16_000)) / 2**15
    assert not flags(load_model(name), hiss, 16_000).any()


def test_the_card_inside_is_the_one_beside(model):
    assert model.file.card == (ROOT / "models" / f"{model.file.name}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "spared"), [("cnn", "sklearn"), ("forest", "ai_edge_litert")])
def test_detecting_loads_only_its_own_runtime_and_prints_nothing(name, spared):
    program = f"import aru, sys; aru.load_model('{name}').scorer(); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"tensorflow", "scipy", spared} & set(result.stdout.split())
    assert result.stderr == ""
