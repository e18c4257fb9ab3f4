import json
import re
from pathlib import Path

import pytest
import soundfile

from aru.batch.settings import RunSettings
from aru.config import Config, read_config
from aru.errors import AruError
from tests.testbed.loudness import pcm16, tones
from tests.testbed.needs import ROOT
from tests.testbed.outputs import detect, rows


def config_from(tmp_path, text):
    (tmp_path / "recorder.toml").write_bytes(text.encode())
    return read_config(tmp_path / "recorder.toml")


def test_the_defaults_keep_what_is_flagged_and_nothing_else_and_delete_nothing(tmp_path):
    settings = RunSettings.of(config_from(tmp_path, ""))
    assert (settings.clips, settings.audit_share, settings.delete_oldest) == ("auto", 0, False)
    assert Config().timetable().is_constant


def test_the_guides_example_reads_the_same_from_notepad(tmp_path):
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/guides/raspberry-pi.md").read_text(), re.DOTALL)[
        1
    ]
    config = config_from(tmp_path, example)
    assert config.storage.folder == Path("/media/ARU/aru-out") and config.position
    assert config_from(tmp_path, "\ufeff" + example.replace("\n", "\r\n")) == config


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("treshold = 0.5", "'treshold'; the nearest is 'threshold'"),
        ("[storage]\nwhenfull = 1", "'whenfull'; the nearest is 'when_full'"),
        ("[storage]\nthreshold = 0.5", "'threshold' belongs at the top"),
        ("device = 'USB'", "belongs under [microphone]"),
        ("threshold = 50", "threshold (Expected float <= 1.0)"),
        ("threshold = nan", "threshold"),
        ("threshold = '0.5'", "threshold (Expected float, got str)"),
        ("threshold = 0,5", "line 1"),
        ("timezone = 'CEST'", "timezone 'CEST'"),
        ("timezone = 'Europe'", "timezone 'Europe'"),
        ("latitude = 51", "both latitude and longitude"),
        ("latitude = 151\nlongitude = 0", "latitude"),
        ("microphone = 'USB'", "microphone"),
        ("[schedule]\nlisten = ['sunrise to 09:00']", "need a latitude"),
        ("[schedule]\nlisten = ['5-9']", "'5-9' is not a period"),
        ("[schedule]\nlisten = []", "schedule.listen must be a list"),
        ("[schedule]\non_s = 60", "both on_s and off_s"),
        ("[storage]\nspeech = 'hide'", 'storage.speech must be "mute" or "keep"'),
        ("[storage]\nclips = 'mp3'", 'storage.clips must be "auto", "wav", "flac" or "none"'),
        ("[storage]\nmount = '/media/A'\nout = '/home/pi'", "inside the mount"),
        ("[storage]\nmount = '/media/A'\nout = '../b'", "inside the mount"),
        (
            '[storage]\nout = "C:\\temp"',
            "storage.out holds a control character. Put text with a backslash in single",
        ),
        ("format_version = 2\nfuture = 1", "Upgrade aru"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    with pytest.raises(AruError, match=re.escape(named)):
        config_from(tmp_path, text)


def test_a_model_file_is_found_beside_the_config(tmp_path):
    assert config_from(tmp_path, "model = 'owl.aru'").model == str(tmp_path / "owl.aru")


def test_a_tilde_is_the_home_folder(tmp_path):
    config = config_from(tmp_path, "model = '~/owl.aru'\n[storage]\nout = '~/birds'")
    assert (Path(config.model), config.storage.folder) == (Path.home() / "owl.aru", Path.home() / "birds")


def test_flags_override_the_config_and_leave_the_rest(tmp_path):
    config_from(tmp_path, "site = 'Wytham'\nthreshold = 1\n[storage]\nmount = '/media/NO'\nclips = 'flac'")
    soundfile.write(tmp_path / "a.wav", pcm16(tones(2, [])), 16_000)
    done = detect("a.wav", "--config", "recorder.toml", "--threshold", "0", "--out", "out", cwd=tmp_path)
    [row] = rows(tmp_path / "out")
    assert done.returncode == 0 and (row["site"], row["recorder"], row["clip"][-5:]) == (
        "Wytham",
        tmp_path.name,
        ".flac",
    )
    assert json.loads((tmp_path / "out/runs/00001.json").read_text())["config"]["threshold"] == 0
