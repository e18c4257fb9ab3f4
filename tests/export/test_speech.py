"""What the C marks and mutes, against the rule applied to Python's scores."""

import io
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from aru import text
from aru.audio.demo import DEMO_RATE_HZ, soundscape
from aru.audio.samples import to_floats
from aru.model.loading import load_model
from tests.export.builds import PCEN_CNN, SANITISED
from tests.export.recording import record, where
from tests.testbed.needs import need_program
from tests.testbed.outputs import rows, spans

SCORE, KEEP = 0, 2
HOP_SAMPLES = DEMO_RATE_HZ // 2
# In whole DMA blocks, and not in whole hops.
BIRDS = soundscape()[: 590 * 1024, 0]


def voice_at_rate(source, duration_s):
    samples, rate_hz = soundfile.read(source)
    samples = soxr.resample(samples, rate_hz, DEMO_RATE_HZ)[: duration_s * DEMO_RATE_HZ]
    return samples * 6000 / np.abs(samples).max()


@pytest.fixture(scope="module")
def talk():
    """Birds, under a synthesised voice from 4 s, and under another that the recording cuts off."""
    need_program("espeak-ng", "espeak-ng")
    words = "Have you seen where I left the keys to the gate this morning?"
    person, engine = (
        voice_at_rate(
            io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", "-v", voice, words])), length_s
        )
        for voice, length_s in (("en-us+f3", 3), ("en", 2))
    )
    mixed = BIRDS.astype(float)
    mixed[4 * DEMO_RATE_HZ :][: len(person)] += person
    mixed[-len(engine) :] += engine
    return mixed.clip(-(2**15), 2**15 - 1).astype(np.int16)


def python_speech_scores(name, samples):
    scorer = load_model(name).scorer()
    verdicts = [*scorer.push(soxr.resample(to_floats(samples), DEMO_RATE_HZ, 16_000)), *scorer.finish()]
    return np.array([verdict.speech for verdict in verdicts])


def under(windows, sample_count):
    """For each sample, whether any of the chosen windows covers it."""
    return np.repeat(np.convolve(windows, [1, 1]) > 0, HOP_SAMPLES)[:sample_count]


@pytest.fixture(scope="module")
def events(built, talk):
    def run(name, *settings):
        return built(name, "c", flags=SANITISED, driver="events.c").run_on(talk, *settings)

    return run


@pytest.fixture(scope="module")
def is_speech(events, talk):
    """For each sample, by the windows of `cnn` in C."""
    found = events("cnn")
    marked = under(found[found[:, 0] == SCORE, 5], len(talk))
    assert marked[5 * DEMO_RATE_HZ] and marked[-1] and not marked[0] and not marked[12 * DEMO_RATE_HZ]
    return marked


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_speech_scores_are_pythons_and_meet_the_files_threshold(name, events, talk):
    found = events(name)
    scores, marks = found[found[:, 0] == SCORE, 4:].T
    gaps = np.abs(scores - python_speech_scores(name, talk))
    assert gaps.mean() <= 0.01 and gaps.max() <= 0.15
    assert np.array_equal(marks, scores >= load_model(name).file.settings["speech_threshold"])


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_a_kept_hop_is_speech_if_either_of_its_windows_is(name, events, talk):
    threshold = np.median(python_speech_scores(name, talk))
    found = events(name, "THRESHOLD=0", f"SPEECH_THRESHOLD={threshold}")
    expected = under(found[found[:, 0] == SCORE, 5], len(talk))[::HOP_SAMPLES]
    assert expected.any() and not expected.all()
    assert np.array_equal(found[found[:, 0] == KEEP, 5], expected)


@pytest.mark.parametrize("name", ["forest", pytest.param(PCEN_CNN, id="pcen")])
def test_a_model_with_no_speech_output_has_cnn_micro_beside_it(name, built, events, talk):
    found, micro = events(name), events("cnn-micro")
    assert np.array_equal(found[found[:, 0] == SCORE, 4:], micro[micro[:, 0] == SCORE, 4:])
    alone = built(name, "c", driver="events.c", speech="keep").run_on(talk, "SPEECH_THRESHOLD=0")
    assert not alone[:, 4:].any() and found[:, :4] == pytest.approx(alone[:, :4], abs=0.03)


@pytest.mark.parametrize(("channel", "speech"), [(None, "mute"), (1, "mute"), (2, "mute"), (2, "keep")])
@pytest.mark.parametrize("name", ["cnn", "forest", pytest.param(PCEN_CNN, id="pcen")])
def test_the_gate_mutes_all_channels_for_speech_in_one(
    name, channel, speech, built, talk, is_speech, tmp_path
):
    build = built(name, "linux", flags=SANITISED if name == "forest" else "-O2")
    build.make()
    stereo = np.column_stack([BIRDS // 2, talk])
    options = ["--raw", "2", "--threshold", "0", "--out", tmp_path]
    options += ["--channel", str(channel)] if channel else []
    command = [build.folder / "aru-gate", *options, *(["--speech", "keep"] if speech == "keep" else [])]
    subprocess.run(command, input=stereo.tobytes(), check=True)
    muted = is_speech & (speech == "mute")
    (row,) = rows(tmp_path)
    assert spans([row]) == [(0, len(talk) / DEMO_RATE_HZ)]
    assert np.array_equal(soundfile.read(tmp_path / row["clip"], dtype="int16")[0], stereo * ~muted[:, None])
    assert row["muted_s"] == text.seconds(muted.sum() / DEMO_RATE_HZ)


def test_the_example_recorder_mutes(built, talk, is_speech, tmp_path):
    _, buffers, recorded = record(built("cnn", "cortex-m4"), talk, DEMO_RATE_HZ, tmp_path)
    is_written = where(buffers, ["written"], len(talk))
    assert (is_written & is_speech).any()
    assert np.array_equal(recorded, talk * (is_written & ~is_speech))
