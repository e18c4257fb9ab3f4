"""The recorder in simulated time, where hours and exact seconds are cheap."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import guano
import numpy as np
import pytest
import soundfile

from aru.config import Config, MicrophoneConfig, ScheduleConfig, StorageConfig
from tests.testbed.outputs import query, rows
from tests.testbed.simulated import START, SimulatedClock, SimulatedMicrophone, forest, record


def run(out, sound_at, duration_s, clock=None, microphone_options=None, **settings):
    microphone = SimulatedMicrophone(clock or SimulatedClock(), sound_at, **microphone_options or {})
    record(Config(storage=StorageConfig(str(out)), **settings), microphone, duration_s)
    return rows(out), rows(out / "effort.csv")


def column(table, name):
    return [float(row[name]) for row in table]


def calls_heard_s(out):
    """When each clip's call was, going only by its timestamp and its samples."""
    return [
        (datetime.fromisoformat(row["timestamp"]) - START).total_seconds()
        + np.argmax(soundfile.read(out / row["clip"])[0] > 0.1) / 16_000
        for row in rows(out)
    ]


def events(out):
    return "\n".join(row["message"] for row in rows(out / "events.csv"))


def at(moment_s, action, sound_at):
    def sound_and_action(at_s, frames):
        if at_s == moment_s:
            action()
        return sound_at(at_s, frames)

    return sound_and_action


def test_an_empty_forest_a_dead_microphone_and_a_missing_one_look_different(tmp_path):
    _, effort = run(tmp_path, forest([200], zeros_s=(60, 120), unplugged_s=(120, 180)), 240)
    assert [row["timestamp"][11:19] for row in effort] == ["04:00:00", "04:01:00", "04:02:00", "04:03:00"]
    assert column(effort, "heard_s") == [60, 0, 0, 60] and column(effort, "lost_s") == [0, 60, 60, 0]
    assert column(effort, "kept_s") == [0, 0, 0, 3.5]
    assert [row["fault"] for row in effort[:3]] == ["", "silent", "microphone"]
    assert [row["level_dbfs"] for row in effort[:3]] == ["-58.9", "", ""]
    assert [events(tmp_path).count(text) for text in ("only zeros", "unplugged", "Recording again")] == [
        1
    ] * 3
    assert calls_heard_s(tmp_path) == pytest.approx([200], abs=0.01)


def test_clipping_is_counted(tmp_path):
    square = np.tile(np.int32([[2**31 - 2**16], [0], [-(2**31)], [0]]), (1_000, 1))
    _, [minute] = run(tmp_path, lambda *_: square, 1)
    assert (minute["clipped_samples"], minute["peak_dbfs"], minute["level_dbfs"]) == ("8000", "0.0", "-3.0")


@pytest.mark.parametrize("is_reported", [True, False], ids=["reported", "unreported"])
def test_an_overflow_is_counted_and_later_times_stay_right(tmp_path, is_reported):
    options = {"reports_overflow": is_reported}
    table, [minute] = run(tmp_path, forest([5, 40], dropped_s=(10, 13)), 60, microphone_options=options)
    assert (minute["overflows"], minute["lost_s"], minute["heard_s"]) == ("1", "3.00", "57.00")
    assert calls_heard_s(tmp_path) == pytest.approx([5, 40], abs=0.01)
    assert float(table[1]["start_s"]) == pytest.approx(38.5, abs=0.5)


@pytest.mark.parametrize("drift", [0.005, -0.005])
def test_times_follow_the_clock_and_not_a_drifting_sound_card(tmp_path, drift):
    _, effort = run(tmp_path, forest([590]), 599, microphone_options={"drift": drift})
    assert calls_heard_s(tmp_path) == pytest.approx([590], abs=0.3)
    assert sum(column(effort, "lost_s")) < 0.1 and not any(column(effort, "overflows"))


@pytest.mark.parametrize("step_s", [-20, 86_400 * 40])
def test_a_clock_step_is_logged_and_overwrites_and_misorders_nothing(tmp_path, step_s):
    clock = SimulatedClock()

    def step():
        clock.start_s += step_s

    table, effort = run(tmp_path, at(20, step, forest([15, 35, 50])), 60, clock)
    assert calls_heard_s(tmp_path) == pytest.approx([15, 35 + step_s, 50 + step_s], abs=0.01)
    assert column(table, "start_s") == [13.5, 33.5, 48.5]
    names = [row["clip"].rpartition("/")[2] for row in table]
    assert names == sorted(path.name for path in tmp_path.glob("clips/*/*/*"))
    assert f"stepped by {step_s:+.1f} s" in events(tmp_path)
    assert column(effort, "heard_s") == [20, 40] and column(effort, "lost_s") == [0, 0]


def test_the_schedule_is_kept_to_the_second_and_time_off_is_not_lost(tmp_path):
    schedule = ScheduleConfig(("04:01 to 04:03",), on_s=20, off_s=40)
    _, effort = run(tmp_path, forest([30, 70, 100, 130, 190]), 240, schedule=schedule, timezone="UTC")
    assert calls_heard_s(tmp_path) == pytest.approx([70, 130], abs=0.01)
    assert column(effort, "heard_s") == [0, 20, 20, 0] and column(effort, "lost_s") == [0] * 4
    assert column(effort, "off_s") == pytest.approx([60, 40, 40, 60], abs=0.3)


def test_an_unverified_clock_listens_all_day_until_a_witness_vouches_for_all_its_times(tmp_path):
    clock = SimulatedClock(has_witness=False)
    sound_at = at(25, lambda: setattr(clock, "has_witness", True), forest([10, 50]))
    [row], effort = run(
        tmp_path, sound_at, 60, clock, schedule=ScheduleConfig(("12:00 to 13:00",)), timezone="UTC"
    )
    assert row["clock"] == guano.GuanoFile(str(tmp_path / row["clip"]))["ARU|Clock"] == "verified"
    assert [(row["clock"], float(row["heard_s"]) > 0) for row in effort] == [
        ("verified", True),
        ("verified", False),
    ]
    assert "schedule is ignored" in events(tmp_path)


def test_times_carry_the_offset_of_their_own_moment(tmp_path):
    change = datetime(2030, 10, 27, 1, 0, tzinfo=UTC)
    clock = SimulatedClock(change - timedelta(seconds=10), ZoneInfo("Europe/London"))
    table, _ = run(tmp_path, forest([5, 15]), 20, clock)
    assert [row["timestamp"][11:] for row in table] == ["01:59:53.500+01:00", "01:00:03.500+00:00"]


def test_the_recorders_name_and_site_are_everywhere_and_stay_text(tmp_path):
    [row], [minute] = run(
        tmp_path, forest([3]), 6, name="=oak/1:", site="@Wytham", latitude=51.5, longitude=-1.25
    )
    assert re.fullmatch(r"clips/Wytham/2030-05-01/_oak_1__00001-0000001_20300501_040001\.wav", row["clip"])
    for each in row, minute, rows(tmp_path / "events.csv")[0]:
        assert (each["recorder"], each["site"]) == ("'=oak/1:", "'@Wytham")
    metadata = guano.GuanoFile(str(tmp_path / row["clip"]), strict=True)
    assert (metadata["Serial"], metadata["Loc Position"]) == ("=oak/1:", (51.5, -1.25))
    assert json.loads((tmp_path / "status.json").read_text())["recorder"] == "=oak/1:"


@pytest.mark.parametrize(
    ("bits", "max_bits", "kept_bits"), [(16, 32, 16), (24, 32, 24), (32, 32, 32), (24, 16, 16)]
)
def test_clips_keep_the_devices_depth_even_after_a_silent_start(tmp_path, bits, max_bits, kept_bits):
    sound_at = forest([5], zeros_s=(0, 1), bits=bits)
    [row], _ = run(tmp_path, sound_at, 8, microphone=MicrophoneConfig(max_bits=max_bits))
    assert soundfile.info(tmp_path / row["clip"]).subtype == f"PCM_{kept_bits}"
    clip = soundfile.read(tmp_path / row["clip"], 4_000, dtype="int32", always_2d=True)[0]
    assert np.array_equal(clip, sound_at(2, 4_000) & (-1 << (32 - kept_bits)))


def test_a_detection_with_no_clip_is_in_the_ledger_while_it_lasts(tmp_path):
    out = tmp_path / "out"
    sound_at = at(20, lambda: shutil.copytree(out, tmp_path / "pulled"), forest())
    config = Config(threshold=0, storage=StorageConfig(str(out), clips="none"))
    record(config, SimulatedMicrophone(SimulatedClock(), sound_at), 30)
    assert query(tmp_path / "pulled", "SELECT end_s FROM detections") == [(18,)]
    assert column(rows(out), "end_s") == [30]
