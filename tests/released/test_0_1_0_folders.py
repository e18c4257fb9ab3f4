"""Output folders and a config as aru 0.1.0 wrote them. `make_0_1_0_folders.py` made them."""

import json
import shutil
from pathlib import Path

import pytest
import soundfile

from aru.audio.samples import AudioFormat, Encoding
from aru.batch.resume import file_record
from aru.config import read_config
from aru.field.doctor import check_space
from aru.model.loading import EARLIER_MODELS, load_model
from aru.report.season import read_season
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from aru.survey.folders import find_folders
from tests.released.sounds import RATE_HZ, sweeps_in_hiss
from tests.testbed.outputs import clips_in, outcome, query, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record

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
    table.write_bytes(
        table.read_bytes().replace(rows(table)[0]["stamp"].encode(), file_record(OLD).stamp.encode())
    )


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def ids(folder):
    season = read_season(find_folders([Path(folder)]))
    assert not season.notes.lines()
    return [finding.id for finding in season.detections]


def keeps(new, old):
    """Whether a row has all of its old cells, in their old order."""
    return list(new.items())[: len(old) + 1] == [*old.items(), ("muted_s", new["muted_s"])] and not float(
        new["muted_s"]
    )


def listen(duration_s):
    record(read_config(Path("recorder.toml")), SimulatedMicrophone(SimulatedClock(), forest([2])), duration_s)


def test_the_same_command_keeps_the_results_and_scores_the_new_files(aru):
    clips = contents("files/clips")
    [detection], [recording] = rows(Path("files")), rows(Path("files/recordings.csv"))
    status, _, errors = aru(*COMMAND, "--out", "files", "--format", "raven")
    assert status == 0 and "an earlier version of 'cnn'" in errors and "still hold any speech" in errors
    assert clips.items() <= contents("files/clips").items() and ids("files")[:1] == IDS["files"]
    assert keeps(rows(Path("files"))[0], detection)
    old, new = rows(Path("files/recordings.csv"))
    assert keeps(old, recording) and (new["file"], new["run"]) == (str(NEW), "2")
    assert len(contents("files/raven")) == 2
    assert json.loads(Path("files/aru.json").read_text()) == {"format_version": 3}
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
    assert status == 0 if is_allowed else "holds results made with" in status
    assert len(rows(Path("files/recordings.csv"))) == 1 + is_allowed


def test_the_released_cnn_is_known_as_an_earlier_one():
    file = load_model(RELEASED / "cnn.aru").file
    assert EARLIER_MODELS[file.sha256()] == (file.name, file.threshold)


def test_a_merge_that_the_release_left_half_done_is_finished(aru):
    with Path("killed/.aru-staging/merging/recordings.csv").open("rb") as staged:
        assert b"muted_s" not in staged.read()
    assert aru("detect", NEW, "--out", "killed")[0] == 0
    first = rows(Path("killed"))[0]
    assert keeps(first, rows(Path("files"))[0]) and Path("killed", first["clip"]).is_file()


@pytest.mark.parametrize(("synced", "complete"), [(0, "0"), (1, "1")])
def test_what_the_release_had_not_synced_is_in_doubt(synced, complete):
    Path("files/.aru-staging").mkdir()
    Path("files/.aru-staging/checkpoint").write_text(f"1 {synced}\n")
    with open_store(OutputFolder(Path("files"))):
        assert rows(Path("files/recordings.csv"))[0]["complete"] == complete


def test_a_try_that_the_release_was_replacing_is_dropped_with_its_clip():
    table = Path("files/recordings.csv")
    again = table.read_text().splitlines()[1].replace(",16000,1,", ",16000,2,")
    table.write_text(f"{table.read_text()}{again}1:{OLD}\n")
    with open_store(OutputFolder(Path("files"))):
        assert [row["run"] for row in rows(table)] == ["2"]
    assert rows(Path("files")) == clips_in("files") == []


def test_a_recorder_goes_on_after_a_power_cut():
    [detection], [minute] = rows(Path("live")), rows(Path("live/effort.csv"))
    with Path("live/effort.csv").open("ab") as table:
        table.write(b"\n\n2030-05-01T04:01:00.000+00:00,4.0")
    listen(5)
    old, recovered, new = rows(Path("live"))
    assert keeps(old, detection) and ids("live")[:1] == IDS["live"]
    assert (recovered["run"], recovered["muted_s"], new["run"]) == ("1", "0.0", "2")
    assert soundfile.info(Path("live", recovered["clip"])).duration == 3.5
    old, new = rows(Path("live/effort.csv"))
    assert keeps(old, minute) and new["heard_s"] == "5.00"
    assert "still hold any speech" in Path("live/events.csv").read_text(encoding="utf-8")


def test_the_old_tables_are_kept_as_they_were_and_the_ledger_holds_their_rows():
    before = {path.name: path.read_bytes() for path in Path("live").glob("*.csv")}
    listen(1)
    assert {path.name: path.read_bytes() for path in Path("live").glob("set-aside/*/*")}.items() >= {
        (name, before[name]) for name in ("detections.csv", "effort.csv")
    }
    assert query("live", "SELECT id, score FROM detections")[0] == (IDS["live"][0], 1)


def test_a_copy_of_a_card_that_the_release_scored_counts_once(aru):
    shutil.move("card", "copy")
    assert aru("detect", "copy", "--config", "recorder.toml", "--jobs", 1, "--out", "files")[0] == 0
    assert [row["file"] for row in rows(Path("files/recordings.csv"))] == [str(OLD), f"copy/{NEW.name}"]


def test_the_releases_ids_outlast_the_scoring_again_that_an_audit_needs(aru):
    assert aru(*COMMAND, "--out", "files", "--audit", 1)[0] == 0
    assert rows(Path("files"))[0]["run"] == "2" and ids("files")[0] == IDS["files"][0]


@pytest.mark.parametrize("damage", ["ansi", "semicolons", "no last line break", "zeros", "deleted"])
def test_a_table_that_was_harmed_before_the_upgrade_loses_no_row(damage):
    table = Path("live/detections.csv")
    [before], content = rows(table), table.read_bytes()
    table.write_bytes(
        {
            "ansi": content.decode().encode("cp1252"),
            "semicolons": content.replace(b",", b";").replace(b"1.000000", b"1").replace(b"3.0;", b"3,0;"),
            "no last line break": content.rstrip(),
            "zeros": content + bytes(2**18),
            "deleted": b"",
        }[damage]
    )
    listen(1)
    assert keeps(rows(table)[0], before) and rows(table)[0]["id"] == IDS["live"][0]
    assert sorted(row["clip"] for row in rows(table)) == clips_in("live")


def test_rows_keep_their_cells_when_the_record_of_their_run_is_lost():
    [before] = rows(Path("files"))
    shutil.rmtree("files/runs")
    with open_store(OutputFolder(Path("files"))):
        assert keeps(rows(Path("files"))[0], before)


def test_an_earlier_copy_of_the_drive_counts_once_beside_the_upgraded_one():
    shutil.copytree("live", "season/may")
    listen(5)
    shutil.copytree("live", "season/june")
    season = read_season(find_folders([Path("season")]))
    assert (len(season.detections), [each.heard_s for each in season.accounts.values()]) == (3, [17])


@pytest.mark.parametrize("name", IDS)
def test_the_report_and_the_doctor_read_it_and_change_nothing(aru, name):
    before = contents(name)
    assert aru("report", name, "--out", "report")[0] == 0 and ids(name) == IDS[name]
    config = read_config(Path("recorder.toml")).with_flags(out=Path(name))
    assert check_space(config, AudioFormat(RATE_HZ, 1, Encoding.PCM_16), 1).verdict != "FAIL"
    assert contents(name) == before


def test_what_the_release_could_miss_is_said(aru):
    assert "aru 0.1.0 scored, whose results are kept" in aru(*COMMAND, "--out", "files")[2]
