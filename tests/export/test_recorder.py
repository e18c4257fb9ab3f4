"""The example recorder, emulated, and its file as aru reads it back."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import aru
from aru.audio import demo
from aru.audio.samples import to_floats
from aru.model.interface import SPEECH_THRESHOLD
from aru.model.loading import load_model
from aru.pipeline.scoring import score
from tests.export.builds import Build
from tests.export.recording import BUFFER, record, where
from tests.testbed.outputs import detect, rows, spans


def songs(rate_hz, duration_s=24):
    """In whole blocks of a T.WAV, and not in whole buffers."""
    samples = soxr.resample(
        demo.soundscape()[: duration_s * demo.DEMO_RATE_HZ, 0] / 1.0, demo.DEMO_RATE_HZ, rate_hz
    )
    return np.round(samples[: len(samples) // 256 * 256]).astype(np.int16)


@pytest.mark.parametrize(
    ("name", "rate_hz"),
    [
        ("cnn-micro", 16_000),
        ("cnn-micro", 32_000),
        ("cnn-micro", 48_000),
        ("cnn", 48_000),
        ("forest", 48_000),
    ],
)
def test_every_call_is_kept_at_its_true_time(name, rate_hz, built, tmp_path):
    samples, model = songs(rate_hz), load_model(name)
    done, buffers, recorded = record(built(name, "cortex-m4"), samples, rate_hz, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert {buffer["fate"] for buffer in buffers} == {"written", "skipped"}
    is_written = where(buffers, ["written"], len(samples))
    assert np.array_equal(recorded, samples * is_written)
    calls = [window for window in score(model, to_floats(samples), rate_hz) if window.score > 0.7]
    assert calls
    assert all(
        is_written[round(call.start_s * rate_hz) : round(call.end_s * rate_hz)].all() for call in calls
    )


def test_aru_detect_finds_the_same_songs_in_its_file(built, tmp_path):
    record(built("cnn-micro", "cortex-m4"), songs(48_000), 48_000, tmp_path)
    for wav in tmp_path.glob("*.wav"):
        detect(wav, "--model", "cnn-micro", "--out", tmp_path / wav.stem)
    original, recorded = (spans(rows(tmp_path / name)) for name in ("input", "it's a $recording"))
    assert len(original) == 2 and np.array(recorded) == pytest.approx(np.array(original), abs=0.5)


def test_at_another_rate_it_records_everything(built, tmp_path):
    samples = songs(44_100, 3)
    done, buffers, recorded = record(built("cnn-micro", "cortex-m4"), samples, 44_100, tmp_path)
    assert done.returncode == 0 and {buffer["fate"] for buffer in buffers} == {"unheard"}
    assert np.array_equal(recorded, samples) and "speech included" in done.stderr


@pytest.mark.parametrize("levels", [(0, 0), (499, 501)])
def test_a_dead_microphone_is_lost_time_and_not_an_absence_of_birds(levels, built, tmp_path):
    samples = songs(16_000)
    samples[8 * BUFFER : 20 * BUFFER] = np.resize(levels, 12 * BUFFER)
    done, buffers, _ = record(built("cnn-micro", "cortex-m4"), samples, 16_000, tmp_path)
    assert [index for index, buffer in enumerate(buffers) if buffer["fate"] == "lost"] == list(range(8, 20))
    assert "dead" in done.stderr
    detect(tmp_path / "it's a $recording.wav", "--out", tmp_path / "out")
    assert float(rows(tmp_path / "out/recordings.csv")[0]["lost_s"]) == pytest.approx(
        12 * BUFFER / 16_000, abs=0.5
    )


def test_what_it_muted_is_read_back_as_speech_and_not_as_damage(tmp_path):
    model = load_model("cnn-micro").file
    jumpy = replace(model, settings={**model.settings, SPEECH_THRESHOLD: 0.003})
    _, buffers, _ = record(Build(tmp_path / "fw", jumpy, "cortex-m4"), songs(16_000, 60), 16_000, tmp_path)
    muted_s = sum(float(buffer["muted_s"]) for buffer in buffers)
    detect(tmp_path / "it's a $recording.wav", "--out", tmp_path / "out")
    (row,) = rows(tmp_path / "out/recordings.csv")
    assert muted_s > 3 and float(row["muted_s"]) == pytest.approx(muted_s, abs=1)
    assert float(row["lost_s"]) == 0


def test_a_processor_that_is_too_slow_loses_nothing(built, tmp_path):
    build, samples = built("cnn-micro", "cortex-m4", flags="-O2 -DSTALL_MS=0"), songs(48_000)
    done, buffers, recorded = record(build, samples, 48_000, tmp_path, "RECORD_SHIFT=9")
    assert done.returncode == 0 and "unheard" in {buffer["fate"] for buffer in buffers}
    assert np.array_equal(recorded, samples * ~where(buffers, ["skipped"], len(samples)))
    assert all(recorded[round(start_s * 48_000) :][:48_000].any() for start_s in demo.SONGS if start_s < 23)


@pytest.mark.parametrize("stall_ms", [900, 1_500, 2_200, 5_000])
def test_time_that_the_interrupt_overwrites_in_a_stall_is_lost_and_shifts_nothing(stall_ms, built, tmp_path):
    build, samples = built("cnn-micro", "cortex-m4", flags=f"-O2 -DSTALL_MS={stall_ms}"), songs(48_000)
    done, buffers, recorded = record(build, samples, 48_000, tmp_path)
    lost_s = where(buffers, ["lost"], len(samples)).sum() / 48_000
    assert bool(lost_s) == bool(done.returncode) == ("buffers were lost" in done.stderr) == (stall_ms > 1_000)
    assert np.array_equal(recorded, samples * where(buffers, ["written", "unheard"], len(samples)))
    detect(tmp_path / "it's a $recording.wav", "--out", tmp_path / "out")
    (row,) = rows(tmp_path / "out/recordings.csv")
    assert (float(row["lost_s"]), float(row["skipped_s"])) == (pytest.approx(lost_s, abs=1e-3), 0)


def test_time_that_a_gate_for_wrens_skipped_was_not_heard_for_other_birds(tmp_path):
    wrens = replace(load_model("cnn-micro").file, name="wren", label="wren")
    _, buffers, _ = record(
        Build(tmp_path / "fw", wrens, "cortex-m4"), samples := songs(16_000), 16_000, tmp_path
    )
    skipped_s = where(buffers, ["skipped"], len(samples)).sum() / 16_000
    for model, expected_s in ("cnn", skipped_s), (tmp_path / "fw/model.aru", 0):
        detect(
            tmp_path / "it's a $recording.wav", "--model", model, "--out", out := tmp_path / Path(model).stem
        )
        assert (
            float(rows(out / "recordings.csv")[0]["skipped_s"]) == pytest.approx(expected_s) and skipped_s > 5
        )


def test_its_header_has_what_audiomoths_tools_need(built, tmp_path):
    soundfile.write(wav := tmp_path / "input.wav", songs(16_000, 2), 16_000)
    built("cnn-micro", "cortex-m4").make("record", f"WAV={wav}", f"RECORDING={tmp_path}/20240531_050607T.WAV")
    with soundfile.SoundFile(tmp_path / "20240531_050607T.WAV") as file:
        assert file.artist == f"aru {aru.__version__}" and file.comment.endswith("held no bird.")
        assert file.comment.startswith("Recorded at 05:06:07 31/05/2024 (UTC)")


def test_no_file_is_replaced(built, tmp_path):
    soundfile.write(wav := tmp_path / "input.wav", songs(16_000, 1), 16_000)
    before = wav.read_bytes()
    done = built("cnn-micro", "cortex-m4").try_make("record", f"WAV={wav}", f"RECORDING={wav}")
    assert done.returncode and "would replace" in done.stderr and wav.read_bytes() == before
