"""A clock that was wrong, put right by the system or afterwards by the user."""

import os
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import guano
import pytest

from aru.batch.run import redeploy
from aru.config import Config, StorageConfig
from aru.field.clock import TIME_SERVER
from tests.testbed.outputs import query, rows
from tests.testbed.simulated import START, SimulatedClock, SimulatedMicrophone, forest, record

# Far enough to cross a change to summer time.
BEHIND_S = 100 * 86_400
TABLES = ("detections", "effort", "scores")


def run(out, behind_s=0, has_witness=True, cues=()):
    def sound_at(at_s, frames):
        for moment_s, cue in cues:
            if at_s == moment_s:
                cue(clock)
        return sound(at_s, frames)

    clock = SimulatedClock(START - timedelta(seconds=behind_s), ZoneInfo("Europe/London"), has_witness)
    sound = forest([10, 69, 100])
    config = Config(name="oak", timezone="Europe/London", storage=StorageConfig(str(out)))
    record(config, SimulatedMicrophone(clock, sound_at), 110)


def synchronise(clock):
    clock.start_s, clock.has_witness, clock.witness = START.timestamp(), True, TIME_SERVER


def times_s(out, table):
    times = [datetime.fromisoformat(cell) for (cell,) in query(out, f"SELECT timestamp FROM {table}")]
    assert {time.utcoffset() for time in times} == {timedelta(hours=1)}
    return [(time - START).total_seconds() for time in times]


def assert_true_times(out, clock):
    table = rows(out)
    assert times_s(out, "detections") == pytest.approx([float(row["start_s"]) for row in table], abs=0.01)
    for name in *TABLES, "events":
        assert times_s(out, name) == sorted(times_s(out, name)) and 0 <= min(times_s(out, name)) <= 10
    for row in table:
        tags = guano.GuanoFile(str(out / row["clip"]))
        assert (tags["Timestamp"], tags["ARU|Clock"]) == (datetime.fromisoformat(row["timestamp"]), clock)
    for row in *table, *rows(out / "effort.csv"), *rows(out / "events.csv"):
        assert row["timestamp"].startswith("2030-05-01T05:0") and row["clock"] == clock
    assert sum(float(row["heard_s"]) for row in rows(out / "effort.csv")) == 110


@pytest.mark.parametrize("has_witness", [False, True], ids=["no clock", "a real-time clock that was wrong"])
def test_a_time_server_corrects_the_whole_run_even_in_the_middle_of_a_clip(tmp_path, has_witness):
    run(tmp_path, BEHIND_S, has_witness, [(70, synchronise)])
    assert_true_times(tmp_path, "verified")
    assert "Earlier times are corrected" in (tmp_path / "events.csv").read_text()


def test_the_run_before_the_drive_came_back_is_corrected_too(tmp_path):
    out = tmp_path / "out"

    def fail(_clock):
        raise OSError(5, "Input/output error")

    run(out, BEHIND_S, False, [(30, fail), (80, synchronise)])
    assert {row["run"] for row in rows(out)} == {"1", "2"}
    assert all(0 <= time_s <= 110 for name in TABLES for time_s in times_s(out, name))


def test_a_recorder_never_renames_over_a_file_even_to_rewrite_its_tables(tmp_path, monkeypatch):
    def replace(source, target):
        renames.append((Path(target).name, os.path.lexists(target)))
        Path(source).rename(target)

    renames = []
    monkeypatch.setattr(os, "replace", replace)
    run(tmp_path, BEHIND_S, False, [(70, synchronise)])
    assert renames.count(("detections.csv", False)) == 2
    assert [name for name, was_taken in renames if was_taken] == []


def test_drift_that_a_time_server_takes_up_leaves_earlier_times_alone(tmp_path):
    run(tmp_path, 40, cues=[(80, synchronise)])
    assert times_s(tmp_path, "detections") == pytest.approx([8.5 - 40, 67.5 - 40, 98.5], abs=0.01)


def test_the_user_corrects_a_run_whose_clock_was_never_set_and_can_think_again(tmp_path):
    out, table = tmp_path / "out", tmp_path / "places.csv"
    run(out, BEHIND_S, has_witness=False)
    assert {row["clock"] for row in rows(out)} == {"unverified"}
    for offset_s in 77, -BEHIND_S, -BEHIND_S:
        table.write_text(f"serial,clock_offset_s\noak,{offset_s}\n")
        assert redeploy(out, table) == (1, 1)
    assert_true_times(out, "unverified")
