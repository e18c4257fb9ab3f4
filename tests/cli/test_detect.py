"""`aru-detect` as a real process, with the default model. A threshold of 0 keeps everything."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest
import soundfile

from aru.audio.demo import SONGS
from tests.testbed.loudness import pcm16, tones
from tests.testbed.outputs import ARU_DETECT, PATIENCE_S, detect, outcome, rows, running, spans, wait_until

SOUND = pcm16(tones(5, [(1, 2)]))
KEEP_ALL = ("--out", "out", "--threshold", "0")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", SOUND, 16_000)
    return tmp_path


def kept_audio(out):
    clips = [soundfile.read(out / row["clip"], dtype="int16", always_2d=True)[0] for row in rows(out)]
    return np.concatenate(clips)


def test_the_demo_keeps_its_songs_and_says_what_it_is(folder):
    done = detect("--demo")
    assert done.returncode == 0
    assert "synthesised by code" in done.stderr and "Heard 60.0 s" in done.stdout
    kept = spans(rows(folder / "aru-out"))
    assert all(any(start_s <= song_s and song_s + 2 <= end_s for start_s, end_s in kept) for song_s in SONGS)
    assert sum(end_s - start_s for start_s, end_s in kept) < 35


def test_a_real_card_keeps_its_dawn_and_drops_its_night(folder, data):
    assert detect(data / "cards", "--out", "out").returncode == 0
    kept_s = np.zeros(24)
    for row in rows(folder / "out"):
        if "songmeter" in row["file"]:
            kept_s[int(row["timestamp"][11:13])] += float(row["end_s"]) - float(row["start_s"])
    assert kept_s[5:9].mean() > 7
    # The files of 23:00 and 02:00 hold faint low tones, which a gate that keeps owls also keeps.
    assert kept_s[[23, 0, 1, 2]].mean() < 4 and not kept_s[[0, 1]].any()


def test_bad_files_get_a_line_each_and_cost_no_other(folder):
    (folder / "empty.wav").touch()
    (folder / "fake.mp3").write_text("no sound")
    (folder / "header.wav").write_bytes((folder / "a.wav").read_bytes()[:44])
    undecodable = (folder / "a.wav").rename(os.fsdecode(b"z\xe9.wav"))
    done = detect("missing.wav", ".", *KEEP_ALL)
    assert done.returncode == 1
    *lines, count = done.stderr.splitlines()
    assert all(name in line for name, line in zip(["missing", "empty", "fake", "header"], lines, strict=True))
    assert "failed: 4" in count
    assert np.array_equal(kept_audio(folder / "out"), SOUND)
    assert undecodable.read_bytes()[44:] == SOUND.tobytes()


def test_what_looks_like_audio_is_read_or_named_with_its_remedy(folder, aru):
    (folder / "card").mkdir()
    soundfile.write("card/data", SOUND, 16_000, format="FLAC")
    for name in "b.w4v", "c.WAC", "d.aac", "notes.txt":
        (folder / "card" / name).write_text("not for us")
    (folder / "card/north").symlink_to(folder / "unplugged")
    status, _, errors = aru("detect", "card", "--jobs", 1, *KEEP_ALL)
    remedies = {"b.w4v": "Kaleidoscope", "c.WAC": "Kaleidoscope", "d.aac": "convert it", "north": "Plug in"}
    for (name, remedy), line in zip(remedies.items(), errors.splitlines()[:-1], strict=True):
        assert name in line and remedy in line
    assert status == 1 and np.array_equal(kept_audio(folder / "out"), SOUND)


def test_what_windows_hides_on_a_card_is_passed_over(folder, aru):
    for hidden in "$RECYCLE.BIN", "System Volume Information":
        (folder / hidden).mkdir()
        soundfile.write(folder / hidden / "deleted.wav", SOUND[::-1], 16_000)
    assert aru("detect", ".", "--jobs", 1, *KEEP_ALL)[0] == 0
    assert [row["file"] for row in rows(folder / "out")] == ["a.wav"]


def test_dead_air_is_never_a_saving(aru):
    soundfile.write("a.wav", SOUND * 0, 16_000)
    status, summary, errors = aru("detect", "a.wav")
    assert status == 0 and "Heard nothing" in summary and "Lost 5.0 s" in summary and "%" not in summary
    assert "no signal in a.wav" in errors


def test_a_real_dawn_is_kept_beside_a_dead_microphone(folder, data, aru):
    dawn, rate_hz = soundfile.read(data / "cards/songmeter/S4A03895_20190522_060000.wav", dtype="int16")
    soundfile.write("mono.wav", dawn, rate_hz)
    soundfile.write("stereo.wav", np.column_stack([dawn * 0, dawn]), rate_hz)
    _, _, errors = aru("detect", "mono.wav", "stereo.wav", "--jobs", 1)
    mono, stereo = rows(folder / "aru-out")
    assert spans([mono]) == spans([stereo]) and mono["score"] == stereo["score"]
    assert (mono["channel"], stereo["channel"]) == (
        "1",
        "2",
    ) and "channel 1 has little or no signal" in errors


@pytest.mark.parametrize("out", [".", "out"])
def test_output_inside_the_input_is_not_scored_again(folder, out):
    for _ in range(2):
        assert detect(".", "--out", out, "--threshold", "0").returncode == 0
    assert [row["file"] for row in rows(folder / out)] == ["a.wav"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.wav --scores a.wav", "overwrites nothing"),
        ("a.wav --out out --scores out/detections.csv", "overwrites nothing"),
        ("a.wav --out a.wav", "is a file"),
        ("a.wav --config no\x1bne", r"no\x1bne"),
        ("a.wav --threshold nan", "0 to 1"),
        ("a.wav --channel 0", "count from 1"),
        ("a.wav --channel 2 --scores scores.csv", "no channel 2"),
        ("a.wav --demo", "one kind of input"),
        ("a.wav --duration 3", "live sound"),
        ("a.wav --device usb", "with --mic"),
        ("- --duration 0", "above 0"),
        ("a.wav --timezone Paris", "Europe/London"),
        ("a.wav --jobs -1", "1 or more"),
        ("--mic --format raven", "each recording"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_nothing(folder, arguments, cause):
    done = detect(*arguments.split())
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line
    assert (folder / "a.wav").read_bytes()[44:] == SOUND.tobytes()
    assert not (folder / "scores.csv").exists()


def test_a_failed_write_ends_the_run_with_no_row_for_the_broken_clip(folder):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = detect("a.wav", *KEEP_ALL, preexec_fn=limit_file_size)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "Cannot write" in line
    assert not rows(folder / "out") and not list(folder.glob("out/**/*.wav"))


def test_standard_input_scores_as_the_file_does(folder):
    detect("a.wav", "--scores", "file.csv")
    assert detect("-", "--scores", "pipe.csv", input=(folder / "a.wav").read_bytes()).returncode == 0
    assert rows(folder / "pipe.csv") == [row | {"file": "stdin"} for row in rows(folder / "file.csv")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_open_clip_of_a_silent_pipe(folder, number):
    content = (folder / "a.wav").read_bytes()
    with running(ARU_DETECT, "-", *KEEP_ALL, stdin=subprocess.PIPE) as process:
        # The extra bytes push the last sample through the pipe before the write returns.
        process.stdin.write(content[:40] + b"\xff" * 4 + content[44:] + bytes(2**18))
        process.stdin.flush()
        wait_until(lambda: any(folder.rglob("*.part")))
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == 0
    assert np.array_equal(kept_audio(folder / "out")[: len(SOUND)], SOUND)
    assert not any(folder.rglob("*.part"))


def test_ctrl_c_in_a_file_finishes_the_clip_and_says_that_more_is_left(folder):
    # Many hours of silence, in a sparse file.
    with (folder / "long.wav").open("wb") as file:
        file.write((folder / "a.wav").read_bytes()[:40] + b"\xff" * 4 + SOUND.tobytes())
        file.truncate(2**31)
    with running(ARU_DETECT, "long.wav", "a.wav", *KEEP_ALL, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: any(folder.rglob("*.wav.part")))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 130
        assert "Stopped at recording 1 of 2" in process.stderr.read()
    assert len(kept_audio(folder / "out")) == spans(rows(folder / "out"))[-1][1] * 16_000
    assert not any(folder.rglob("*.part"))


@pytest.fixture
def cards(folder):
    """Two cards with the same names, and a file that is cut short and one that is empty."""
    for card in "Étang nord", "b":
        (folder / "cards" / card).mkdir(parents=True)
        for hour in range(3):
            sound = pcm16(tones(40, [(hour, hour + len(card))]))
            soundfile.write(folder / "cards" / card / f"20240501_0{hour}0000.WAV", sound, 16_000)
    (folder / "cards/b/cut.wav").write_bytes((folder / "a.wav").read_bytes()[:50_000])
    (folder / "cards/b/empty.wav").touch()
    return ("cards", "--threshold", "0", "--format", "raven", "--format", "audacity", "--timezone", "UTC+2")


def test_jobs_change_nothing_and_nor_do_ctrl_c_and_a_kill(folder, cards):
    def arguments(out, jobs):
        return (*cards, "--out", out, "--scores", f"{out}/scores.csv", "--jobs", jobs)

    one, two = detect(*arguments("one", "1")), detect(*arguments("two", "2"))
    assert (one.returncode, one.stderr, one.stdout.replace("one", "two")) == (1, two.stderr, two.stdout)
    expected = outcome("one")
    assert outcome("two") == expected
    assert len([name for name in expected if name.endswith((".selections.txt", ".labels.txt"))]) == 14
    assert expected["detections.csv"][0]["timestamp"] == "2024-05-01T00:00:00.000+02:00"

    for number in signal.SIGINT, signal.SIGKILL:
        out = folder / number.name
        command = (ARU_DETECT, *arguments(out, "2"))
        with running(*command, stderr=subprocess.PIPE, start_new_session=True) as process:
            wait_until(lambda out=out: (out / "recordings.csv").exists())
            # A terminal sends Ctrl-C to the workers too. A kill leaves them to notice it.
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
            assert b"Traceback" not in process.communicate(timeout=PATIENCE_S)[1]
        # On a loaded machine, the run may have ended first.
        (out / "scores.csv").unlink(missing_ok=True)
        detect(*arguments(out, "1"))
        assert outcome(out) == expected


@pytest.mark.parametrize(("source", "shown"), [("a.wav", ["1/1 a.wav", "100%"]), ("-", ["dBFS", "score"])])
def test_a_terminal_shows_progress_or_a_meter(folder, source, shown):
    screen, terminal = os.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with (folder / "a.wav").open("rb") as stdin:
        subprocess.run([ARU_DETECT, source], stdin=stdin, stderr=terminal, env=env, check=True)
    drawn = os.read(screen, 2**16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert all(text in drawn for text in shown)


def test_files_load_neither_portaudio_nor_a_training_library():
    imports = detect("a.wav", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "soundfile" in modules
    assert not modules & {"_sounddevice", "tensorflow", "sklearn", "scipy.signal", "matplotlib", "av"}
