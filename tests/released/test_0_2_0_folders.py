"""Output folders, a config and saved marks as aru 0.2.0 wrote them. `make_0_2_0.py` made them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import soundfile

from aru.config import read_config
from aru.labels.collection import read_labelled
from aru.model.loading import EARLIER_MODELS, load_model
from aru.resources import SHIPPED_MODELS
from tests.released.sounds import RATE_HZ, sweeps_in_hiss
from tests.testbed.browser import chromium, column, load_marks
from tests.testbed.needs import need_program
from tests.testbed.outputs import clips_in, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record

RELEASED = Path(__file__).with_name("0.2.0")
each_folder = pytest.mark.parametrize("folder", ["files", "live"])


@pytest.fixture(autouse=True)
def survey(aru, tmp_path):
    shutil.copytree(RELEASED / "folders", tmp_path, dirs_exist_ok=True)


def is_whole(folder):
    """Whether every row and sound that the release stored is still there, and first."""
    stored = RELEASED / "folders" / folder
    for table in ("detections.csv", "species.csv", "audit.csv", "audit/marks.csv"):
        old, now = rows(stored / table), rows(Path(folder, table))
        if len(now) < len(old) or any(not a.items() <= b.items() for a, b in zip(old, now, strict=False)):
            return False
    sounds = [*stored.rglob("*.wav"), *stored.rglob("*.flac")]
    return all(path.read_bytes() == Path(folder, path.relative_to(stored)).read_bytes() for path in sounds)


@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_its_models_are_known_as_earlier_ones(name):
    file = load_model(RELEASED / f"{name}.aru").file
    assert EARLIER_MODELS[file.sha256()] == (file.name, file.threshold)


def test_the_same_command_keeps_the_results_and_scores_only_the_new_file(aru):
    Path("card").mkdir()
    soundfile.write("card/20240501_050000.wav", sweeps_in_hiss(0, 14, (0.2, 0.5, 9.2, 9.5)), RATE_HZ)
    soundfile.write("card/20240502_050000.wav", sweeps_in_hiss(1, 4, (0.2, 0.5)), RATE_HZ)
    status, _, errors = aru("detect", "card", "--out", "files", "--format", "raven", "--jobs", 1)
    assert status == 0 and "an earlier version of 'cnn'" in errors
    assert [(row["run"], row["site"]) for row in rows(Path("files/recordings.csv"))] == [
        ("1", "Marsh"),
        ("2", "Marsh"),
    ]
    assert is_whole("files") and len(rows(Path("files"))) == 3


def test_a_recorder_goes_on_with_its_config_and_its_folder():
    config = read_config(Path("recorder.toml"))
    assert (config.site, config.board.rtc, config.storage.audit_share) == ("Étang", "ds3231", 1)
    record(config, SimulatedMicrophone(SimulatedClock(), forest([2])), 5)
    assert is_whole("live") and {row["run"] for row in rows(Path("live"))} == {"1", "2"}


@each_folder
def test_its_audit_takes_its_marks_again(aru, folder):
    status, out, _ = aru("audit", folder, "--marks", f"{folder}-marks.csv")
    assert status == 0 and "2 marks, 1 of them with a bird" in out and is_whole(folder)


@pytest.mark.parametrize(("folder", "heard_s"), [("files", 14), ("live", 16)])
def test_its_time_and_its_species_reach_the_activity_table(aru, folder, heard_s):
    assert aru("activity", folder, "--out", "activity.csv")[0] == 0
    [row] = rows(Path("activity.csv"))
    assert float(row["heard_s"]) == heard_s and float(row["bird_s"]) > 0
    assert any("Eurasian Wren" in name for name in row)


@each_folder
def test_its_marks_load_in_a_new_report(aru, folder):
    need_program("chromium", "chromium")
    assert aru("report", folder)[0] == 0
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path(folder, "report/index.html").resolve().as_uri())
        assert load_marks(page, f"{folder}-marks.csv") == "Marks loaded: 5."
        assert column(page, "mark")[:2] == ["right", "wrong"]


@each_folder
def test_its_marks_are_labels_of_the_moved_clips(folder):
    table = Path(shutil.move(f"{folder}-marks.csv", folder))
    recordings = read_labelled([table])
    assert sorted(each.has_bird for each in recordings) == [False, False, True, True]
    assert all(each.path.is_file() for each in recordings)


def test_a_double_in_it_is_named_and_counts_once_and_keeps_its_clips(aru):
    with closing(sqlite3.connect("doubles/ledger.sqlite")) as ledger:
        assert ledger.execute("PRAGMA user_version").fetchone() == (2,)
    clips = clips_in("doubles")
    for command in (
        ["activity", "doubles", "--out", "activity.csv"],
        ["detect", "--deployments", "deployments.csv", "--out", "doubles"],
    ):
        assert "which counts once: 2" in aru(*command)[2]
        assert [row["heard_s"] for row in rows(Path("activity.csv"))] == ["14.0"]
    assert clips_in("doubles") == clips == sorted(row["clip"] for row in rows(Path("doubles")))
    assert sorted(row["left_out"] for row in rows(Path("doubles"))) == ["", "", *["repeated"] * 3]
