"""Output folders and a config as a release wrote them. `make_folders.py` made them, once and for all."""

import itertools
import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import soundfile

from aru.audio.samples import AudioFormat, Encoding
from aru.detectors.loading import EARLIER_MODELS, load_model
from aru.field.config import read_config
from aru.field.doctor import check_space
from aru.output import disk
from aru.pipeline.resume import stamp
from aru.report.folders import find_folders
from aru.report.season import read_season
from tests.released.sounds import RATE_HZ, sweeps_in_hiss
from tests.results import outcome, rows
from tests.simulated import SimulatedClock, SimulatedMicrophone, forest, record

RELEASED = Path(__file__).with_name("0.1.0")
IDS = json.loads((RELEASED / "folders/ids.json").read_text())
OLD, NEW = Path("card/20240501_050000.wav"), Path("card/20240502_050000.wav")
COMMAND = ("detect", "card", "--config", "recorder.toml", "--jobs", 1)


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    """A stamp holds its file's change time, which no copy can keep, so the old row is given today's."""
    shutil.copytree(RELEASED / "folders", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    OLD.parent.mkdir()
    for seed, path in enumerate([OLD, NEW]):
        soundfile.write(path, sweeps_in_hiss(seed, 4, (0.2, 0.5)), RATE_HZ)
    table = Path("files/recordings.csv")
    table.write_bytes(table.read_bytes().replace(rows(table)[0]["stamp"].encode(), stamp(OLD).encode()))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def ids(folder):
    season = read_season(find_folders([Path(folder)]))
    assert not season.notes.lines()
    return [finding.id for finding in season.findings]


def listen(duration_s):
    record(read_config(Path("recorder.toml")), SimulatedMicrophone(SimulatedClock(), forest([2])), duration_s)


def test_the_same_command_keeps_the_results_and_scores_the_new_files(aru):
    clips = contents("files/clips")
    [detection], [recording] = rows(Path("files")), rows(Path("files/recordings.csv"))
    status, _, errors = aru(*COMMAND, "--out", "files", "--format", "raven")
    assert status == 0 and "an earlier version of 'cnn'" in errors and "still hold any speech" in errors
    assert clips.items() <= contents("files/clips").items() and ids("files")[:1] == IDS["files"]
    assert rows(Path("files"))[0] == detection | {"muted_s": "0.0"}
    old, new = rows(Path("files/recordings.csv"))
    assert old == recording | {"muted_s": "0.0"} and (new["file"], new["run"]) == (str(NEW), "2")
    assert len(contents("files/raven")) == 2
    assert json.loads(Path("files/aru.json").read_text()) == {"format_version": 2}
    before = outcome("files")
    assert aru(*COMMAND, "--out", "files")[0] == 0 and outcome("files") == before


@pytest.mark.parametrize(
    ("earlier", "options", "is_allowed"),
    [
        ({"threshold": 0.123}, "--threshold 0.123", True),
        ({"threshold": 0.123}, "", False),
        ({}, "--threshold 0.123", False),
        ({}, "--model forest --threshold 0.4", False),
        ({}, "--model cnn-micro", False),
        ({"channel": 2}, "", False),
        ({"model_sha256": "a model of the user's, also called cnn"}, "", False),
    ],
)
def test_only_an_upgrade_may_mix_models(aru, earlier, options, is_allowed):
    run = Path("files/runs/00001.json")
    run.write_text(json.dumps(json.loads(run.read_text()) | earlier))
    status, *_ = aru(*COMMAND, "--out", "files", *options.split())
    assert status == 0 if is_allowed else "holds results made with another model" in status
    assert len(rows(Path("files/recordings.csv"))) == 1 + is_allowed


def test_the_released_cnn_is_known_as_an_earlier_one():
    file = load_model(RELEASED / "cnn.aru").file
    assert EARLIER_MODELS[file.sha256()] == (file.name, file.threshold)


def test_a_merge_that_the_release_left_half_done_is_finished(aru):
    with Path("killed/.aru-staging/merging/recordings.csv").open("rb") as staged:
        assert b"muted_s" not in staged.read()
    assert aru("detect", NEW, "--out", "killed")[0] == 0
    first = rows(Path("killed"))[0]
    assert first == rows(Path("files"))[0] | {"muted_s": "0.0"} and Path("killed", first["clip"]).is_file()


def test_a_recorder_goes_on_after_a_power_cut():
    [detection], [minute] = rows(Path("live")), rows(Path("live/effort.csv"))
    with Path("live/effort.csv").open("ab") as table:
        table.write(b"\n\n2030-05-01T04:01:00.000+00:00,4.0")
    listen(5)
    old, recovered, new = rows(Path("live"))
    assert old == detection | {"muted_s": "0.0"} and ids("live")[:1] == IDS["live"]
    assert (recovered["run"], recovered["muted_s"], new["run"]) == ("1", "0.0", "2")
    assert soundfile.info(Path("live", recovered["clip"])).duration == 3.5
    old, new = rows(Path("live/effort.csv"))
    assert old == minute | {"muted_s": "0.0"} and new["heard_s"] == "5.00"
    assert "still hold any speech" in Path("live/events.csv").read_text(encoding="utf-8")


class Killed(BaseException):
    pass


def test_a_migration_that_is_killed_at_any_step_is_finished_by_the_next_run(monkeypatch):
    def tables():
        return rows(Path("live")), rows(Path("live/effort.csv"))[0], Path("live/aru.json").read_text()

    def sync(*_):
        if next(syncs) == fatal:
            # A real kill would not tidy up.
            Path("live/effort.csv.draft").write_text("timestamp,hea")
            raise Killed

    listen(1)
    expected = tables()
    monkeypatch.setattr(disk, "sync", sync)
    monkeypatch.setattr(disk, "sync_folder", sync)
    for fatal in range(5):
        shutil.rmtree("live")
        shutil.copytree(RELEASED / "folders/live", "live")
        syncs = itertools.count()
        with suppress(Killed):
            listen(1)
            pytest.fail("it was not killed")
        assert ids("live") == IDS["live"], fatal
        listen(1)
        assert tables() == expected, fatal


@pytest.mark.parametrize("name", IDS)
def test_the_report_and_the_doctor_read_it_and_change_nothing(aru, name):
    before = contents(name)
    assert aru("report", name, "--out", "report")[0] == 0 and ids(name) == IDS[name]
    config = read_config(Path("recorder.toml")).with_flags(out=Path(name))
    assert check_space(config, AudioFormat(RATE_HZ, 1, Encoding.PCM_16), 1).verdict != "FAIL"
    assert contents(name) == before
