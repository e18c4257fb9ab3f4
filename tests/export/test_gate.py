import io
import signal
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.audio.demo import DEMO_RATE_HZ, soundscape
from aru.audio.samples import to_floats
from aru.model.loading import load_model
from aru.pipeline.scoring import score
from tests.export.builds import SANITISED, Build, assert_scores_agree
from tests.export.segments import python_segments
from tests.testbed.needs import need_program
from tests.testbed.outputs import PATIENCE_S, detect, rows, running, spans, wait_until

LABEL = 'wren "x", */ ??/ %s%n \\ $(HOME) é'
SONGS = soundscape()[: 18 * DEMO_RATE_HZ + 77]


def wav(samples, rate_hz=DEMO_RATE_HZ, subtype="PCM_16"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate_hz, subtype, format="WAV")
    return buffer.getvalue()


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    file = replace(load_model("forest").file, name="=cmd\n#error", label=LABEL)
    build = Build(tmp_path_factory.mktemp("gate"), file, "linux", flags=SANITISED)
    build.make()
    return build.folder / "aru-gate"


def feed(audio, *command):
    done = subprocess.run(command, input=audio, capture_output=True, timeout=PATIENCE_S)
    return done.returncode, done.stderr.decode()


def assert_clips_are_cut_from(samples, out):
    assert rows(out)
    for row, (start_s, end_s) in zip(rows(out), spans(rows(out)), strict=True):
        clip, rate_hz = soundfile.read(out / row["clip"], dtype="int16", always_2d=True)
        assert rate_hz == DEMO_RATE_HZ
        assert np.array_equal(clip, samples[round(start_s * DEMO_RATE_HZ) : round(end_s * DEMO_RATE_HZ)])


@pytest.mark.parametrize(("live", "options"), [(0, []), (1, []), (1, ["--channel", "2"])])
def test_it_keeps_what_python_keeps_beside_a_dead_channel(gate, tmp_path, live, options):
    stereo, out = np.zeros((len(SONGS), 2), SONGS.dtype), tmp_path / "new/folder"
    stereo[:, [live]] = SONGS
    assert feed(wav(stereo), gate, "--out", out, *options) == (0, "")
    assert_clips_are_cut_from(stereo, out)
    detect("-", "--model", "forest", "--out", tmp_path / "python", input=wav(SONGS))
    assert spans(rows(out)) == spans(rows(tmp_path / "python"))
    assert {(row["label"], row["model"], row["timestamp"]) for row in rows(out)} == {
        (LABEL, "'=cmd\\n#error", "")
    }


def test_a_second_run_replaces_nothing(gate, tmp_path):
    feed(wav(SONGS), gate, "--out", tmp_path)
    first = len(rows(tmp_path))
    feed(wav(SONGS), gate, "--out", tmp_path)
    assert len({row["clip"] for row in rows(tmp_path)}) == 2 * first
    assert_clips_are_cut_from(SONGS, tmp_path)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_live_stream_that_is_cut_off_keeps_its_audio(ending, gate, tmp_path):
    samples, began = SONGS[: 7 * DEMO_RATE_HZ], datetime.now(UTC)
    command = [gate, "--raw", "1", "--threshold", "0", "--out", tmp_path]
    with running(*command, stdin=subprocess.PIPE) as process:
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        wait_until(lambda: any(clip.stat().st_size > 2 * DEMO_RATE_HZ for clip in tmp_path.glob("clips/*")))
        process.send_signal(ending)
        process.wait(60)
    (path,) = tmp_path.glob("clips/*")
    clip = soundfile.read(path, dtype="int16", always_2d=True)[0]
    assert len(clip) >= DEMO_RATE_HZ and np.array_equal(clip, samples[: len(clip)])
    if ending == signal.SIGTERM:
        assert (process.returncode, len(clip)) == (0, len(samples))
        time = datetime.fromisoformat(rows(tmp_path)[0]["timestamp"])
        assert began - timedelta(seconds=7) < time < datetime.now(UTC)


@pytest.mark.parametrize(
    ("audio", "options", "cause"),
    [
        (b"", [], "ends before any audio"),
        (b"no sound in here at all", [], "not a WAV"),
        (wav(SONGS[:9], 44_100), [], "44100 Hz"),
        (wav(SONGS[:9], subtype="FLOAT"), [], "not 16-bit"),
        (wav(SONGS[:0]), [], "no audio"),
        (wav(SONGS[:9]) + bytes(100_000), [], "past the length"),
        (wav(SONGS[:9]), ["--channel", "2"], "no channel 2"),
        (b"", ["--threshold", "nan"], "--threshold"),
        (b"", ["--raw", "1.5"], "whole number"),
        (b"", ["--speech", "no"], "mute or keep"),
    ],
    ids=range(10),
)
def test_bad_input_gets_one_line(audio, options, cause, gate, tmp_path):
    status, message = feed(audio, gate, "--out", tmp_path, *options)
    assert status == 1 and cause in message and message.count("\n") == 1


@pytest.mark.parametrize("torn", ["", "stdin,9.5"])
def test_a_table_from_before_muting_gains_the_column(torn, gate, tmp_path):
    head = "file,start_s,end_s,timestamp,label,score,clip,model,threshold"
    row = 'stdin,1.000000,4.000000,,"a, b",0.9000,clips/old.wav,cnn,0.4'
    (tmp_path / "detections.csv").write_text(f"{head}\n{row}\n{torn}")
    assert feed(wav(SONGS[:DEMO_RATE_HZ]), gate, "--threshold", "0", "--out", tmp_path) == (0, "")
    *earlier, new = (tmp_path / "detections.csv").read_text().splitlines()
    assert earlier == [f"{head},muted_s", f"{row},0.0", *filter(None, [torn])]
    assert new.startswith("stdin,0.000000,1.000000,") and new.endswith(",0,0.0")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clips", "detections.csv", "effort.csv"]


def test_another_programs_table_is_left_alone(gate, tmp_path):
    (tmp_path / "detections.csv").write_text("mine")
    status, message = feed(wav(SONGS[:9]), gate, "--out", tmp_path)
    assert status == 1 and "other columns" in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_write_that_fails_is_reported(gate, tmp_path):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "sh"]
    status, message = feed(wav(SONGS), *limited, gate, "--out", tmp_path)
    assert status == 1 and "Cannot write clips/" in message


@pytest.mark.parametrize(
    ("name", "system", "emulator"),
    [
        ("forest", "aarch64-linux-gnu", "qemu-aarch64-static"),
        ("cnn", "arm-linux-gnueabihf", "qemu-arm-static"),
    ],
)
def test_on_emulated_arm_linux(name, system, emulator, built, tmp_path):
    need_program(f"{system}-gcc", f"gcc-{system}")
    need_program(emulator, "qemu-user-static")
    build = built(name, "linux")
    build.make(f"CC={system}-gcc", f"AR={system}-ar", "LDFLAGS=-static", "aru-gate", "aru-score")
    assert feed(wav(SONGS), emulator, build.folder / "aru-gate", "--out", tmp_path / "out") == (0, "")
    assert_clips_are_cut_from(SONGS, tmp_path / "out")

    printed = subprocess.check_output([emulator, build.folder / "aru-score"], input=wav(SONGS))
    scores, model = np.loadtxt(printed.split(), delimiter=",")[:, 1], load_model(name)
    expected = [window.score for window in score(model, to_floats(SONGS[:, 0]), DEMO_RATE_HZ)]
    assert_scores_agree(scores, expected)
    segments = python_segments(scores, len(SONGS), model.file.threshold)
    kept = np.round(np.array(spans(rows(tmp_path / "out"))) * DEMO_RATE_HZ)
    assert kept.tolist() == [segment[:2] for segment in segments]


def test_a_dead_microphone_is_named_and_the_effort_is_counted(gate, aru):
    sound = np.concatenate(
        [SONGS[: 10 * DEMO_RATE_HZ], np.full((5 * DEMO_RATE_HZ, 1), 7, np.int16), SONGS[:DEMO_RATE_HZ]]
    )
    status, notices = feed(sound.tobytes(), gate, "--raw", "1", "--out", "gate")
    assert (status, notices.count("no signal"), notices.count("a signal again")) == (0, 1, 1)
    assert feed(wav(SONGS[: 3 * DEMO_RATE_HZ]), gate, "--out", "gate") == (0, "")
    assert aru("activity", "gate", "--out", "activity.csv")[0] == 0
    table = rows(Path("activity.csv"))
    dated = [
        sum(float(row[name]) for row in table if row["start"]) for name in ("heard_s", "lost_s", "bird_s")
    ]
    assert dated[:2] == [11, 5] and 0 < dated[2] < 11 and len({row["recorder"] for row in table}) == 1
    assert [row["heard_s"] for row in table if not row["start"]] == ["3.0"]
