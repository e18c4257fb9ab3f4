"""The example recorder, emulated, and its file as aru reads it back."""

import numpy as np
import pytest
import soundfile
import soxr

from aru.audio import demo
from aru.audio.samples import to_floats
from aru.detectors.loading import load_model
from aru.pipeline.scoring import score
from testbed.outputs import detect, rows, spans
from tests.export.recording import record, where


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
    assert np.array_equal(recorded, samples)


def test_a_processor_that_is_too_slow_loses_nothing(built, tmp_path):
    build, samples = built("cnn-micro", "cortex-m4", flags="-O2 -DSTALL_MS=0"), songs(48_000)
    done, buffers, recorded = record(build, samples, 48_000, tmp_path, "RECORD_SHIFT=9")
    assert done.returncode == 0 and "unheard" in {buffer["fate"] for buffer in buffers}
    assert np.array_equal(recorded, samples * ~where(buffers, ["skipped"], len(samples)))
    assert all(recorded[round(start_s * 48_000) :][:48_000].any() for start_s in demo.SONGS if start_s < 23)


def test_a_card_that_outlasts_the_ring_is_reported_and_shifts_nothing(built, tmp_path):
    build, samples = built("cnn-micro", "cortex-m4", flags="-O2 -DSTALL_MS=2000"), songs(48_000)
    done, buffers, recorded = record(build, samples, 48_000, tmp_path)
    assert done.returncode and "buffers were lost" in done.stderr
    assert np.array_equal(recorded, samples * where(buffers, ["written", "unheard"], len(samples)))


def test_no_file_is_replaced(built, tmp_path):
    soundfile.write(wav := tmp_path / "input.wav", songs(16_000, 1), 16_000)
    before = wav.read_bytes()
    done = built("cnn-micro", "cortex-m4").try_make("record", f"WAV={wav}", f"RECORDING={wav}")
    assert done.returncode and "would replace" in done.stderr and wav.read_bytes() == before
