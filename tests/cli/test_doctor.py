import subprocess
import time

import numpy as np
import pytest

from aru.audio.gain import set_gain
from aru.audio.samples import AudioFormat, Encoding
from aru.config import Config, StorageConfig
from aru.field.doctor import check_space, check_speed, judge_level, judge_levels
from aru.field.effort import Level
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder
from tests.testbed.loudness import Loudness
from tests.testbed.outputs import ARU_DETECT, PATIENCE_S
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record
from tests.testbed.small_disk import small_disk
from tests.testbed.virtual_microphone import virtual_microphone

AUDIO = AudioFormat(16_000, 1, Encoding.PCM_16)


def test_it_tells_a_dead_microphone_from_a_live_one_and_writes_nothing(tmp_path):
    def doctor():
        command = (ARU_DETECT.with_name("aru"), "doctor", "--device", "vmic", "--duration", "1")
        done = subprocess.run(
            command, capture_output=True, text=True, env=microphone.env, cwd=tmp_path, timeout=PATIENCE_S
        )
        return done.returncode, {line.split()[1]: line for line in done.stdout.splitlines()}

    with virtual_microphone(bits=24) as microphone:
        status, lines = doctor()
        assert status == 1 and lines["level"].startswith("FAIL") and "'vmic'" in lines["inputs"]
        microphone.hiss()
        status, lines = doctor()
    assert status == 0 and "48000 Hz, 24 bits" in lines["microphone"] and "peak -48 dBFS" in lines["level"]
    assert {"clipping", "clock", "schedule", "storage", "speed"} < set(lines)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("amplitude", "verdicts"), [(1e-5, ["warn", "ok"]), (0.01, ["ok", "ok"]), (2, ["warn", "warn"])]
)
def test_level_and_clipping(amplitude, verdicts):
    level = Level()
    level.add(np.clip(amplitude * np.sin(np.arange(1_000)), -1, 1))
    assert [finding.verdict for finding in judge_level(level)] == verdicts


def test_a_dead_channel_fails_only_if_no_other_is_live():
    live = Level()
    live.add(0.01 * np.sin(np.arange(1_000)))
    dead, *rest = judge_levels({1: Level(), 2: live})
    assert (dead.verdict, dead.text[:20]) == ("warn", "channel 1: No signal") and rest[0].verdict == "ok"
    assert [finding.verdict for finding in judge_levels({1: Level(), 2: Level()})] == ["FAIL", "FAIL"]


def test_days_left_come_from_free_space_format_and_schedule(tmp_path):
    with small_disk(tmp_path / "card", 3_000) as disk:
        config = Config(storage=StorageConfig(mount=str(disk.path), reserve_mb=381))
        assert "4.0 days if all is kept as WAV, 15.5 if" in check_space(config, AUDIO, share_on=0.25).text
        disk.remount("ro")
        assert check_space(config, AUDIO, 1).verdict == "FAIL"
    assert "No drive" in check_space(config, AUDIO, 1).text


def test_only_a_folder_that_the_recorder_would_refuse_fails(tmp_path):
    config = Config(storage=StorageConfig(str(tmp_path)))
    record(config, SimulatedMicrophone(SimulatedClock(), forest()), 1)
    (tmp_path / "effort.csv").write_text("timestamp;heard_s\n")
    assert check_space(config, AUDIO, 1).verdict != "FAIL"
    with OutputFolder(tmp_path).held():
        assert "Another aru" in check_space(config, AUDIO, 1).text
    (tmp_path / "aru.json").write_text('{"format_version": 4}')
    finding = check_space(config, AUDIO, 1)
    assert finding.verdict == "FAIL" and "A newer aru" in finding.text


def test_a_machine_that_cannot_keep_up_fails(monkeypatch):
    readings_s = iter([0, 20])
    monkeypatch.setattr(time, "perf_counter", lambda: next(readings_s, 20))
    finding = check_speed(Detector(Loudness()), AUDIO)
    assert finding.verdict == "FAIL" and "0.5 times" in finding.text


def test_the_configs_gain_is_set_and_a_better_one_is_suggested(tmp_path):
    def gain_and_level(gain_db):
        (tmp_path / "a.toml").write_text(f"[microphone]\ndevice = 'vmic'\ngain_db = {gain_db}")
        command = (ARU_DETECT.with_name("aru"), "doctor", "--config", "a.toml", "--duration", "1")
        done = subprocess.run(command, capture_output=True, text=True, env=microphone.env, cwd=tmp_path)
        lines = {line.split()[1]: line for line in done.stdout.splitlines()}
        return lines["gain"], float(lines["level"].split()[2])

    with virtual_microphone(bits=24) as microphone:
        microphone.hiss()
        (_, plain_dbfs), (advice, faint_dbfs) = gain_and_level(0), gain_and_level(-40)
    assert plain_dbfs - faint_dbfs == pytest.approx(40, abs=1.5)
    assert f"Try gain_db = {round(-40 - 50 - faint_dbfs)} " in advice


def test_an_alsa_cards_capture_control_is_found(tmp_path, monkeypatch):
    """A stand-in for amixer, since no test machine has a sound card."""
    controls = (
        "Simple mixer control 'PCM',0\n  Capabilities: pvolume\n  Mono: Playback 9 [9%] [-3.00dB]\n"
        "Simple mixer control 'Mic',0\n  Capabilities: pvolume cvolume\n"
        "  Mono: Playback 0 [0%] [-23.00dB] [off] Capture 20 [57%] [8.00dB] [on]\n"
    )
    (amixer := tmp_path / "amixer").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/asked\necho "{controls}"')
    amixer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert set_gain("USB Audio Device: - (hw:2,0)", -6) == 8
    assert (tmp_path / "asked").read_text() == "-c 2 -- sset 'Mic',0 capture -6dB\n"
