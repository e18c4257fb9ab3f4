"""`aru-detect --mic` through PortAudio, in real time."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from tests.testbed.outputs import ARU_DETECT, PATIENCE_S, detect, rows, running, wait_until
from tests.testbed.virtual_microphone import RATE_HZ, virtual_microphone


@pytest.fixture
def microphone():
    with virtual_microphone() as microphone:
        yield microphone


@contextmanager
def listening(microphone, out, *arguments, program=(ARU_DETECT,)):
    command = (*program, "--mic", "--device", "vmic", "--audit", "0", "--out", out, *arguments)
    with running(*command, env=microphone.env, stderr=subprocess.PIPE, text=True) as process:
        yield process


def state(out):
    return (out / "status.json").exists() and json.loads((out / "status.json").read_text())["state"]


def stop(process):
    process.terminate()
    assert process.wait(PATIENCE_S) == 0
    return process.stderr.read()


def capture_pid(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def total(out, column):
    return sum(float(row[column]) for row in rows(out / "effort.csv"))


def test_the_birds_of_a_real_recording_reach_the_clips_sample_for_sample(microphone, data, tmp_path):
    dawn, rate_hz = soundfile.read(data / "cards/songmeter/S4A03895_20190522_060000.wav", dtype="int16")
    played = soxr.resample(dawn[: 5 * rate_hz], rate_hz, RATE_HZ)
    soundfile.write(tmp_path / "dawn.wav", played, RATE_HZ)
    out, before = tmp_path / "out", datetime.now(UTC)
    with listening(microphone, out) as process:
        assert "Listening to 'vmic'" in process.stderr.readline()
        microphone.play(tmp_path / "dawn.wav")
        stop(process)
    clips = b"".join(soundfile.read(out / row["clip"], dtype="int16")[0].tobytes() for row in rows(out))
    assert played[RATE_HZ : 4 * RATE_HZ].tobytes() in clips
    assert before < datetime.fromisoformat(rows(out)[0]["timestamp"]) < datetime.now(UTC)


@pytest.mark.parametrize(
    ("gains", "options"), [((1, -1), ()), ((1, -1), ("--channel", "1")), ((0, 0, 1, -1), ())]
)
def test_a_sound_server_mixes_no_channels(data, tmp_path, gains, options):
    dawn, rate_hz = soundfile.read(data / "cards/songmeter/S4A03895_20190522_060000.wav", dtype="int16")
    played = soxr.resample(dawn[: 3 * rate_hz], rate_hz, RATE_HZ)[:, None] * np.array(gains, np.int16)
    soundfile.write(tmp_path / "dawn.wav", played, RATE_HZ)
    out = tmp_path / "out"
    with (
        virtual_microphone(channels=len(gains)) as microphone,
        listening(microphone, out, *options) as process,
    ):
        assert "Listening to 'vmic'" in process.stderr.readline()
        microphone.play(tmp_path / "dawn.wav")
        stop(process)
    clips = b"".join(soundfile.read(out / row["clip"], dtype="int16")[0].tobytes() for row in rows(out))
    assert played[RATE_HZ : 2 * RATE_HZ].tobytes() in clips


def test_duration_ends_the_run_and_the_clip(microphone, tmp_path):
    done = detect(
        *("--mic", "--device", "vmic", "--duration", "3", "--threshold", "0", "--out", tmp_path),
        env=microphone.env,
    )
    assert done.returncode == 0
    [row] = rows(tmp_path)
    assert np.isclose(soundfile.info(tmp_path / row["clip"]).duration, float(row["end_s"]))


def test_a_24_bit_device_gives_24_bit_clips_and_a_kill_loses_none_that_was_written(tmp_path):
    with virtual_microphone(bits=24) as microphone:
        played = microphone.hiss()
        with listening(microphone, tmp_path, "--threshold", "0") as process:
            wait_until(lambda: sum(part.stat().st_size for part in tmp_path.rglob("*.part")) > 3 * RATE_HZ)
            capture = Path(f"/proc/{capture_pid(process)}/cmdline")
            process.kill()
        wait_until(lambda: not (capture.exists() and capture.read_bytes()))
        with listening(microphone, tmp_path, "--threshold", "1") as process:
            assert "Recovered" in process.stderr.readline()
    clip = tmp_path / rows(tmp_path)[-1]["clip"]
    kept = soundfile.read(clip, dtype="int32")[0]
    assert soundfile.info(clip).subtype == "PCM_24" and len(kept) >= RATE_HZ
    assert kept[-RATE_HZ // 2 :].tobytes() in played.tobytes()


def test_one_recorder_outlasts_a_microphone_that_is_absent_silent_unplugged_and_frozen(microphone, tmp_path):
    def has_fault(text):
        return state(tmp_path) == "fault" and text in (tmp_path / "status.json").read_text()

    def recovers():
        returned_s = time.monotonic()
        wait_until(lambda: state(tmp_path) == "recording")
        return time.monotonic() - returned_s < 10

    microphone.unplug()
    with listening(microphone, tmp_path, "--threshold", "0") as process:
        wait_until(lambda: has_fault("No microphone matches"))
        microphone.plug_in()
        wait_until(lambda: has_fault("only zeros"))
        silent_pid = capture_pid(process)
        wait_until(lambda: not Path(f"/proc/{silent_pid}").exists())
        microphone.hiss()
        assert recovers()

        microphone.unplug()
        wait_until(lambda: has_fault(""))
        microphone.plug_in()
        microphone.hiss()
        assert recovers()

        microphone.server.send_signal(signal.SIGSTOP)
        wait_until(lambda: has_fault("stopped giving audio"))
        microphone.server.send_signal(signal.SIGCONT)
        assert recovers()

        microphone.server.send_signal(signal.SIGSTOP)
        stop(process)
    messages = [row["message"] for row in rows(tmp_path / "events.csv")]
    assert sum("Recording again" in message for message in messages) == 3
    assert total(tmp_path, "lost_s") > 10 and len(rows(tmp_path)) >= 4
    assert not any(tmp_path.rglob("*.part")) and state(tmp_path) == "stopped"


def test_a_clock_step_in_a_real_process_is_logged_and_loses_no_sample(microphone, tmp_path):
    script = """import signal, time
import aru.field.clock
from aru.cli.main import detect
aru.field.clock.clock_witness = lambda: None
real = time.time
signal.signal(signal.SIGUSR1, lambda *_: setattr(time, "time", lambda: real() - 3_600))
detect()"""
    played = microphone.hiss()
    with listening(
        microphone, tmp_path, "--threshold", "0", program=(sys.executable, "-c", script)
    ) as process:
        # Each side of the step needs sound of its own, which an open clip shows that it has.
        wait_until(lambda: any(tmp_path.rglob("*.part")))
        process.send_signal(signal.SIGUSR1)
        wait_until(lambda: rows(tmp_path) and any(tmp_path.rglob("*.part")))
        assert "stepped by -3600.0 s" in stop(process)
    before, after = (datetime.fromisoformat(row["timestamp"]) for row in rows(tmp_path))
    assert {row["clock"] for row in rows(tmp_path)} == {"unverified"}
    # The clock was unverified, so the earlier clip has moved with it.
    assert 0 < (after - before).total_seconds() < 100 and time.time() - before.timestamp() > 3_599
    first, second = (soundfile.read(tmp_path / row["clip"], dtype="int32")[0] for row in rows(tmp_path))
    assert first[-1_000:].tobytes() + second[:1_000].tobytes() in played.tobytes()


def test_sound_after_a_real_overflow_has_its_true_time(microphone, tmp_path):
    script = """import aru.audio.microphone, aru.cli.main
aru.audio.microphone.BACKLOG_BYTES = 200_000
aru.cli.main.detect()"""
    played = microphone.hiss()
    with listening(
        microphone, tmp_path, "--threshold", "0", program=(sys.executable, "-c", script)
    ) as process:
        wait_until(lambda: any(tmp_path.rglob("*.part")))
        process.send_signal(signal.SIGSTOP)
        time.sleep(5)
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: rows(tmp_path) and any(tmp_path.rglob("*.part")))
        stop(process)
    began_s = []
    for row in rows(tmp_path)[0], rows(tmp_path)[-1]:
        clip = soundfile.read(tmp_path / row["clip"], dtype="int32")[0]
        into_hiss_s = (played.tobytes().index(clip[-1_000:].tobytes()) / 4 + 1_000 - len(clip)) / RATE_HZ
        began_s.append(datetime.fromisoformat(row["timestamp"]).timestamp() - into_hiss_s)
    assert total(tmp_path, "overflows") >= 1 and total(tmp_path, "lost_s") > 2
    assert abs(began_s[1] - began_s[0]) < 1


def test_a_recorder_shows_life_opens_no_port_and_shares_its_folder_with_none(microphone, tmp_path):
    microphone.hiss()
    address, led = f"{microphone.env['HOME']}/notify", tmp_path / "shot"
    microphone.env |= {"NOTIFY_SOCKET": address, "ARU_LED": str(led)}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address)
        systemd.settimeout(PATIENCE_S)
        with listening(microphone, tmp_path) as process:
            wait_until(lambda: b"READY=1\nWATCHDOG=1\nSTATUS=recording" in systemd.recv(1_000))
            led.unlink()
            wait_until(led.exists)
            pids = process.pid, capture_pid(process)
            held = {os.path.realpath(link) for pid in pids for link in Path(f"/proc/{pid}/fd").iterdir()}
            tables = (path for kind in ("tcp", "udp", "raw") for path in Path("/proc/net").glob(f"{kind}*"))
            inodes = [line.split()[9] for table in tables for line in table.read_text().splitlines()[1:]]
            assert any("socket:" in name for name in held)
            assert not [name for name in held for inode in inodes if name.endswith(f"socket:[{inode}]")]
            second = detect("--mic", "--device", "vmic", "--out", tmp_path, env=microphone.env)
            [line] = second.stderr.splitlines()
            assert second.returncode == 1 and "Another aru is writing" in line
            assert state(tmp_path) == "recording"


def test_an_unknown_device_gets_one_line_with_the_names_of_those_there_are(microphone, tmp_path):
    done = detect("--mic", "--device", "parabola", "--duration", "4", "--out", tmp_path, env=microphone.env)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "'parabola'" in line and "'vmic'" in line
    assert total(tmp_path, "heard_s") == 0 and total(tmp_path, "lost_s") > 3


def test_a_person_at_a_terminal_is_not_kept_waiting(microphone, tmp_path):
    screen, terminal = os.openpty()
    command = (ARU_DETECT, "--mic", "--device", "parabola", "--out", tmp_path)
    assert subprocess.run(command, stderr=terminal, env=microphone.env, timeout=PATIENCE_S).returncode == 1
    assert os.read(screen, 2**16).count(b"parabola") == 1
    os.close(screen)
    os.close(terminal)


def test_missing_portaudio_names_the_package(tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    done = detect("--mic", "--out", tmp_path / "out", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "libportaudio2" in line


@pytest.mark.parametrize("reader", ["gone", "stuck"])
def test_it_records_whatever_becomes_of_its_output(microphone, tmp_path, reader):
    ours, theirs = os.pipe()
    if reader == "gone":
        os.close(ours)
    else:
        os.set_blocking(theirs, False)
        with suppress(BlockingIOError):
            while os.write(theirs, bytes(4_096)):
                pass
        os.set_blocking(theirs, True)
    microphone.hiss()
    options = ("--mic", "--device", "vmic", "--out", tmp_path, "--threshold", "0", "--duration", "4")
    done = subprocess.run(
        [ARU_DETECT, *options], env=microphone.env, stdout=theirs, stderr=theirs, timeout=PATIENCE_S
    )
    assert (done.returncode, state(tmp_path)) == (0, "stopped") and rows(tmp_path)
