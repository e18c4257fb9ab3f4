import csv
import io
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aru.batch.run import redeploy
from aru.config import Config, StorageConfig
from aru.labels.cover import Cover
from aru.pipeline.loop import Detector
from tests.batch.test_batch import run
from tests.testbed.loudness import Loudness, Talk, Targets, pcm16, say, tones
from tests.testbed.made_up_results import DAWN, Results
from tests.testbed.needs import ROOT
from tests.testbed.outputs import rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record


def activity(aru, *arguments):
    status, out, notices = aru("activity", *arguments)
    assert status == 0
    return list(csv.DictReader(io.StringIO(out))), notices


def cells(table, *names):
    return [tuple(row[name] for name in names) for row in table]


def detect(sounds, place=None, model=None, **settings):
    """`sounds` are by file name, and `place` is a latitude, longitude and timezone."""
    Path("card").mkdir(exist_ok=True)
    for name, sound in sounds.items():
        soundfile.write(f"card/{name}.wav", pcm16(sound), 16_000)
    if place:
        settings["deployments"] = Path("places.csv")
        Path("places.csv").write_text(f"folder,site,latitude,longitude,timezone\ncard,Wood,{place}\n")
    run(paths=sorted(Path("card").iterdir()), detector=Detector(model or Loudness()), **settings)


def test_bird_time_is_the_flagged_windows_with_no_padding_and_no_audit(aru):
    # The first clip holds two calls and the gap between them.
    sound = say(tones(20, [(3.1, 3.2), (6.1, 6.2)]), [(15.1, 15.2)])
    detect({"20270501_050000": sound, "20270501_060000": tones(5, [])}, model=Talk(), audit_share=1)
    table, notices = activity(aru, "out")
    assert list(table[0])[:8] == [
        *("site", "recorder", "start", "heard_s", "bird_s", "lost_s", "muted_s", "minutes_from_sunrise")
    ]
    # Each sound lies in two windows, which cover 1.5 s.
    assert cells(table, "start", "heard_s", "bird_s", "muted_s", "is_estimate") == [
        ("2027-05-01T05:00:00", "20.0", "3.0", "1.5", "0"),
        ("2027-05-01T06:00:00", "5.0", "0.0", "0.0", "0"),
    ]
    assert not notices


def test_the_real_day_agrees_with_its_table_of_scores(aru, data):
    files = [data / f"cards/songmeter/S4A03895_20190522_{hour}0000.wav" for hour in ("00", "06", "12")]
    aru("detect", *files, "--out", "out", "--scores", "scores.csv", "--jobs", 1)
    flagged = [row for row in rows(Path("scores.csv")) if row["flagged"] == "1"]
    halves = {(row["file"], float(row["start_s"]) + half) for row in flagged for half in (0, 0.5)}
    night, dawn, noon = bird_s = [float(row["bird_s"]) for row in activity(aru, "out")[0]]
    assert bird_s == [sum(name == str(file) for name, _ in halves) / 2 for file in files]
    assert dawn > noon > night


def test_a_file_that_crosses_midnight_is_shared_out(aru):
    detect({"20270501_235954": tones(10, [(5.1, 7.4)])})
    for by, first in ("hour", "23"), ("day", "00"):
        assert cells(activity(aru, "out", "--by", by)[0], "start", "heard_s", "bird_s") == [
            (f"2027-05-01T{first}:00:00", "6.0", "1.5"),
            ("2027-05-02T00:00:00", "4.0", "2.0"),
        ]


def test_lost_and_skipped_time_is_neither_heard_nor_birds(aru):
    detect({"20270501_055950": tones(20, [(1, 4)])})
    with closing(sqlite3.connect("out/ledger.sqlite")) as ledger, ledger:
        ledger.execute("INSERT INTO intervals VALUES (1, 4, 12, 'lost'), (1, 15, 20, 'skipped')")
    assert cells(activity(aru, "out")[0], "heard_s", "lost_s", "bird_s") == [
        ("4.0", "6.0", "3.5"),
        ("3.0", "2.0", "0.0"),
    ]


def test_the_hour_that_happens_twice_is_two_rows_of_one_day(aru):
    sounds = {"20271031_005956Z": tones(10, []), "20271031_013000Z": tones(2, [])}
    detect(
        sounds | {"20270328_005956Z": tones(9, []), "20270328_013000Z": tones(3, [])}, "51.5,0,Europe/London"
    )
    assert cells(activity(aru, "out")[0], "start", "heard_s") == [
        ("2027-03-28T00:00:00+00:00", "4.0"),
        ("2027-03-28T02:00:00+01:00", "8.0"),
        ("2027-10-31T01:00:00+01:00", "4.0"),
        ("2027-10-31T01:00:00+00:00", "8.0"),
    ]
    assert cells(activity(aru, "out", "--by", "day")[0], "start", "heard_s") == [
        ("2027-03-28T00:00:00+00:00", "12.0"),
        ("2027-10-31T00:00:00+01:00", "12.0"),
    ]


@pytest.mark.parametrize(
    "name, place, minutes",
    [
        # On 21 June the sun rises at 04:43 in London and at 07:00 in Sydney, by their own clocks.
        ("20270621_053000", "51.5074,-0.1278,Europe/London", 47),
        ("20270621_003000", "51.5074,-0.1278,Europe/London", -253),
        ("20270621_083000", "-33.8688,151.2093,Australia/Sydney", 90),
        ("20270621_003000Z", "-33.8688,151.2093,UTC", 210),
        ("20270621_053000", "69.65,18.96,Europe/Oslo", None),
        ("20271221_113000", "69.65,18.96,Europe/Oslo", None),
        ("20270621_053000", "51.5074,-0.1278,", None),
    ],
)
def test_minutes_from_sunrise(aru, name, place, minutes):
    detect({name: tones(2, [])}, place)
    [row], notices = activity(aru, "out")
    found = row["minutes_from_sunrise"]
    assert found == "" if minutes is None else float(found) == pytest.approx(minutes, abs=1.5)
    assert ("for want of a timezone" in notices) == place.endswith(",")


def test_undated_files_are_named_and_keep_their_seconds(aru):
    detect({"20270501_050000": tones(3, []), "tape": tones(6, [(3.1, 3.2)])})
    table, notices = activity(aru, "out")
    assert cells(table, "start", "heard_s", "bird_s")[1:] == [("", "6.0", "1.5")]
    assert "no start: 1. The first: card/tape.wav" in notices


def test_a_microphone_with_a_fault(aru):
    clock = SimulatedClock(datetime(2030, 5, 1, 4, 59, 40, tzinfo=UTC), ZoneInfo("Asia/Dhaka"))
    microphone = SimulatedMicrophone(clock, forest([30.1], unplugged_s=(4, 12)))
    record(Config(storage=StorageConfig("out")), microphone, 40)
    before, after = activity(aru, "out")[0]
    assert (before["start"], before["bird_s"], after["bird_s"]) == ("2030-05-01T10:00:00+06:00", "0.0", "1.5")
    assert [float(before[name]) for name in ("heard_s", "lost_s")] == pytest.approx([12, 8], abs=0.5)


def test_unverified_time_is_dated_only_on_request(aru):
    record(
        Config(storage=StorageConfig("out")),
        SimulatedMicrophone(SimulatedClock(has_witness=False), forest([3])),
        8,
    )
    table, notices = activity(aru, "out")
    assert cells(table, "start", "bird_s", "clock") == [("", "1.5", "unverified")]
    assert "--with-unverified" in notices
    table, _ = activity(aru, "out", "--with-unverified")
    assert cells(table, "start", "bird_s", "clock") == [("2030-05-01T04:00:00+00:00", "1.5", "unverified")]


def test_a_schedules_off_hours_have_no_row_and_a_dead_hour_has_one(aru):
    results = Results(Path("out"), "=wood", "pi")
    for hour, use in enumerate(["heard", "off", "lost"]):
        results.listen(DAWN + timedelta(hours=hour), 2, use)
    assert cells(activity(aru, "out")[0], "site", "heard_s", "bird_s", "lost_s") == [
        ("'=wood", "120.0", "0.0", "0.0"),
        ("'=wood", "0.0", "0.0", "120.0"),
    ]


def test_named_targets_get_their_own_columns(aru):
    detect({"20270501_050000": tones(8, [(3.1, 3.2)])}, model=Targets())
    [row], notices = activity(aru, "out")
    assert (row["bird_s"], row["target_s:=wren"]) == ("1.5", "0.2") and "named targets" in notices


def test_with_no_stored_scores_the_padding_is_taken_off_and_that_is_said(aru):
    detect({"20270501_050000": tones(80, [(0, 1.4), (8.1, 72)])})
    [exact], _ = activity(aru, "out")
    Path("out/ledger.sqlite").unlink()
    [estimate], notices = activity(aru, "out")
    assert estimate == exact | {"is_estimate": "1"} and "no stored scores" in notices


def test_the_folders_of_the_first_release_and_of_aru_gate(aru):
    for name in "files", "live":
        shutil.copytree(ROOT / "tests/released/0.1.0/folders" / name, name)
    Path("gate/clips").mkdir(parents=True)
    Path("gate/detections.csv").write_text(
        "file,start_s,end_s,timestamp,label,score,clip,model,threshold,muted_s\n"
        "stdin,1.000000,5.000000,,bird,0.9000,,cnn-micro,0.5,0.0\n"
    )
    table, notices = activity(aru, "files", "live", "gate")
    assert cells(table, "recorder", "heard_s", "bird_s", "is_estimate") == [
        ("gate", "", "2.0", "1"),
        ("oak", "4.0", "1.5", "1"),
        ("oak", "12.0", "2.0", "1"),
    ]
    assert "no record of the time heard" in notices and not list(Path().glob("*/ledger.sqlite"))


def test_only_an_earlier_table_of_activity_is_replaced(aru):
    Results(Path("out"), "Étang", "pi").listen(DAWN, 1)
    for _ in range(2):
        assert aru("activity", "out", "--out", "activity.csv")[0] == 0
    assert [row["site"] for row in rows(Path("activity.csv"))] == ["Étang"]
    assert "is not a table of activity" in aru("activity", "out", "--out", "out/effort.csv")[0]
    assert "Cannot write" in aru("activity", "out", "--out", "no/activity.csv")[0]


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted).map(tuple), max_size=6)


@given(SPANS, SPANS, st.integers(0, 15), st.integers(15, 30))
def test_a_cover_counts_as_a_set_of_seconds_does(spans, holes, first_s, last_s):
    kept, dropped = ({second for span in each for second in range(*span)} for each in (spans, holes))
    expected = len((kept - dropped) & set(range(first_s, last_s)))
    assert Cover(spans).without(Cover(holes)).seconds(first_s, last_s) == expected


def test_rows_say_their_date_hour_recording_model_and_threshold(aru):
    detect({"20270501_093000": tones(4, [(1, 2)]), "20270501_094500": tones(3, [])})
    run("other", sorted(Path("card").iterdir()), detector=Detector(Loudness(), 0.7))
    table, notices = activity(aru, "out", "other")
    assert sorted(cells(table, "date", "hour", "heard_s", "bird_s", "model", "threshold")) == [
        ("2027-05-01", "9", "7.0", "0.0", "loudness", "0.7"),
        ("2027-05-01", "9", "7.0", "2.0", "loudness", "0.25"),
    ]
    assert "two models or thresholds: 2" in notices
    assert cells(activity(aru, "out", "--by", "recording")[0], "start", "heard_s", "file") == [
        ("2027-05-01T09:30:00", "4.0", "card/20270501_093000.wav"),
        ("2027-05-01T09:45:00", "3.0", "card/20270501_094500.wav"),
    ]


def test_a_microphone_that_only_hisses_is_named_and_can_be_left_out(aru):
    detect({f"2027050{day}_050000": tones(4, [(1, 2)] * (day < 3)) for day in range(1, 6)})
    assert "next to nothing: 1. The first: card, from 2027-05-03 to 2027-05-05" in activity(aru, "out")[1]
    places = Path("places.csv")
    places.write_text("folder,site,from,to,exclude\ncard,Wood,,,\ncard,,2027-05-02 05:00:03,2027-05-05,Yes\n")
    redeploy(Path("out"), places)
    table, notices = activity(aru, "out")
    assert cells(table, "site", "heard_s", "bird_s") == [("Wood", "4.0", "2.0"), ("Wood", "3.0", "2.0")]
    assert "next to nothing" not in notices
    places.write_text("folder,site,to\ncard,Wood,2027-05-02\n")
    redeploy(Path("out"), places)
    assert [row["site"] for row in activity(aru, "out")[0]] == ["", "", "", "Wood", "Wood"]


def test_a_microphones_excluded_minutes_are_left_out(aru):
    record(
        Config(name="oak", storage=StorageConfig("out")),
        SimulatedMicrophone(SimulatedClock(), forest([5, 70])),
        120,
    )
    Path("places.csv").write_text("serial,from,exclude\noak,2030-05-01 04:01,1\n")
    redeploy(Path("out"), Path("places.csv"))
    assert cells(activity(aru, "out")[0], "heard_s") == [("60.0",)]
    assert [row["left_out"] for row in rows(Path("out")) if row["label"] == "bird"] == ["", "excluded"]
