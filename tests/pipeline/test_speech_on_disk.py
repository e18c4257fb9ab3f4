"""No clip holds speech, finished or not, and every account says how much was muted."""

import json
import os
import re
from pathlib import Path

import guano
import numpy as np
import pytest
import soundfile

from aru.audio.files import open_file
from aru.config import Config, StorageConfig
from aru.pipeline.loop import Detector
from aru.report.season import read_season
from aru.survey.folders import find_folders
from tests.batch.test_batch import run
from tests.results.test_output import write
from tests.testbed.loudness import Talk, pcm16, say, source_of, tones
from tests.testbed.outputs import query, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, record

# A bird from 4 s, with speech in its padding, and more speech that no clip reaches.
SOUND = say(tones(14, [(4, 5)], channels=2), [(3.1, 3.2), (10.1, 10.2)], channel=2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def muted_in_guano(path):
    return guano.GuanoFile(str(path), strict=True)["ARU", "Muted"]


@pytest.mark.parametrize(
    ("subtype", "clips"), [("PCM_U8", "wav"), ("PCM_U8", "flac"), ("PCM_24", "wav"), ("FLOAT", "wav")]
)
def test_a_clip_is_silent_over_speech_and_its_source_elsewhere(subtype, clips):
    soundfile.write("a.wav", SOUND * 1.1, 16_000, subtype)
    with open_file(Path("a.wav")) as source:
        [row] = write(Path("out"), source, model=Talk(), clips=clips)
    expected = soundfile.read("a.wav")[0][40_000:104_000]
    expected[:24_000] = 0
    assert np.array_equal(soundfile.read(Path("out", row["clip"]))[0], expected)
    assert row["muted_s"] == "1.5"


def test_an_audit_clip_is_muted():
    table = write(Path("out"), source_of(pcm16(SOUND)), model=Talk(), audit_share=1)
    assert (table[-1]["label"], table[-1]["muted_s"]) == ("audit", "1.5")
    assert all(soundfile.read(Path("out", row["clip"]))[0].min() > -0.6 for row in table)


@pytest.mark.parametrize("clips", ["wav", "none"])
def test_a_row_counts_its_own_speech_and_the_effort_counts_all(aru, clips):
    soundfile.write("a.wav", pcm16(SOUND), 16_000)
    run(paths=[Path("a.wav")], detector=Detector(Talk()), clips=clips)
    [row], [recording] = rows(Path("out")), rows(Path("out/recordings.csv"))
    assert (row["muted_s"], recording["muted_s"], recording["duration_s"]) == ("1.5", "3.0", "14.0")
    assert clips == "none" or muted_in_guano(Path("out", row["clip"])) == "1.5"
    assert query("out", "SELECT start_s, end_s, kind FROM intervals") == [
        (2.5, 4, "muted"),
        (9.5, 11, "muted"),
    ]
    record = json.loads(Path("out/runs/00001.json").read_text())
    assert (record["speech"], record["speech_model"], record["speech_threshold"]) == (
        "mute",
        "loudness",
        0.75,
    )
    season = read_season(find_folders([Path("out")]))
    assert [each.muted_s for each in (*season.detections, *season.accounts.values())] == [1.5, 3]
    aru("report", "out")
    assert "; 3 s muted as speech" in Path("out/report/index.html").read_text()


def test_asking_for_speech_later_scores_again_only_what_was_muted(caplog):
    paths = [Path("talk.wav"), Path("quiet.wav")]
    soundfile.write(paths[0], pcm16(SOUND), 16_000)
    soundfile.write(paths[1], pcm16(SOUND[:, 0]), 16_000)
    options = {"paths": paths, "detector": Detector(Talk())}
    run(**options)
    assert not run(**options) and "not muted" not in caplog.text
    assert [staged.job.path for staged in run(speech="keep", **options)] == paths[:1]
    clip = soundfile.read(Path("out", rows(Path("out"))[-1]["clip"]), dtype="int16")[0]
    assert np.array_equal(clip, pcm16(SOUND)[40_000:104_000])
    assert not run(**options) and "were not muted" in caplog.text


class PowerCut(BaseException):
    pass


def listen(sound, duration_s, rate_hz=16_000, **settings):
    """The power fails where the sound ends."""

    def sound_at(at_s, frames):
        if len(block := sound[round(at_s * 4) * frames :][:frames]) < frames:
            raise PowerCut
        return pcm16(block).astype(np.int32) << 16

    microphone = SimulatedMicrophone(SimulatedClock(), sound_at, rate_hz)
    record(Config(storage=StorageConfig("out"), **settings), microphone, duration_s, Talk())


def test_the_effort_log_counts_speech_in_its_minute():
    listen(say(tones(70, [], channels=2), [(10.1, 10.2), (64.1, 65.2)], channel=2), 70)
    assert [row["muted_s"] for row in rows(Path("out/effort.csv"))] == ["1.50", "2.50"]
    assert json.loads(Path("out/status.json").read_text())["muted_s"] == 4 and not rows(Path("out"))


@pytest.mark.parametrize("rate_hz", [16_000, 11_025])
@pytest.mark.parametrize(("lost_s", "muted_s"), [(0, 3), (0.8, 2.2), (2, 1.5)])
def test_a_clip_that_a_power_cut_left_holds_no_speech_and_is_counted_right(rate_hz, lost_s, muted_s):
    sound = 1.1 * say(tones(9.2, [], rate_hz), [(2.1, 2.2), (6.1, 9.2)], rate_hz)
    with pytest.raises(PowerCut):
        listen(sound, 60, rate_hz, threshold=0)
    [part] = Path("out").rglob("*.part")
    samples = soundfile.read(part)[0]
    # Seven seconds, unless the rate makes the last block fall short of a window.
    assert samples.min() > -0.1 and len(samples) >= 6.5 * rate_hz
    short_s = 7 - len(samples) / rate_hz
    os.truncate(part, part.stat().st_size - 2 * round(max(0, lost_s - short_s) * rate_hz))
    [row] = write(Path("out"))
    assert float(row["muted_s"]) == pytest.approx(min(muted_s, 3 - short_s), abs=1e-3)
    assert muted_in_guano(Path("out", row["clip"])) == row["muted_s"]


def test_silence_in_the_source_is_not_taken_for_muting_after_a_power_cut():
    sound = tones(9, [])
    sound[16_000:40_000] = 0
    with pytest.raises(PowerCut):
        listen(say(sound, [(5.1, 5.2)]), 60, threshold=0)
    assert [row["muted_s"] for row in write(Path("out"))] == ["1.5"]


@pytest.mark.parametrize(
    ("options", "is_muted"),
    [
        ("--jobs 1", True),
        ("--jobs 1 --model cnn-micro", True),
        ("--jobs 2 --model forest", True),
        ("--jobs 2 --speech keep", False),
        ("--jobs 1 --config keep.toml", False),
        ("--jobs 1 --config keep.toml --speech mute", True),
    ],
)
def test_the_command_mutes_a_real_voice_unless_told_not_to(aru, voice, options, is_muted):
    Path("keep.toml").write_text("[storage]\nspeech = 'keep'")
    sound = np.column_stack([pcm16(tones(len(voice) / 16_000, []) / 10), voice])
    for name in (names := ["20270501_050000.wav", "20270501_060000.wav"]):
        soundfile.write(name, sound, 16_000)
    status, out, _ = aru("detect", *names, "--threshold", 0, *options.split())
    table = rows(Path("aru-out"))
    assert status == 0 and len(table) == 2
    for row in table:
        clip = soundfile.read(Path("aru-out", row["clip"]), dtype="int16")[0]
        is_changed = (clip != sound).any(axis=1)
        assert not clip[is_changed].any()
        assert is_changed.sum() / 16_000 == pytest.approx(float(row["muted_s"]), abs=0.01)
        assert np.sum(clip[:, 1] ** 2.0) < 0.05 * np.sum(voice**2.0) if is_muted else not is_changed.any()
    assert re.findall(r"Muted (\S+) s", out) == [f"{2 * float(table[0]['muted_s']):.1f}"] * is_muted
