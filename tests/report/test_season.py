import os
import shutil
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import soundfile

from aru.config import Config, StorageConfig
from aru.pipeline.loop import Detector
from aru.report.season import day_axis, read_season
from aru.survey.folders import find_folders
from aru.survey.records import Station
from tests.batch.test_batch import run
from tests.field.test_recorder import at
from tests.testbed.loudness import Targets, pcm16, tones
from tests.testbed.made_up_results import DAWN, RATE_HZ, Results, whistle
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record


def season_of(*paths):
    return read_season(find_folders(paths))


def after(**time):
    return DAWN + timedelta(**time)


def gaps_of(account):
    return [(gap.start, gap.length_s, gap.fault) for gap in account.gaps()]


def test_faults_and_missing_minutes_are_gaps_but_the_schedule_is_not(tmp_path):
    results = Results(tmp_path, "wood", "pi")
    results.listen(DAWN, 10)
    results.listen(after(minutes=10), 20, "off")
    results.listen(after(minutes=30), 10, "lost", "silent")
    results.listen(after(minutes=40), 10)
    results.listen(after(minutes=80), 10)
    results.listen(after(minutes=92), 10)
    results.listen(after(days=-400), 5, clock="unverified")
    results.detect()
    season = season_of(tmp_path)
    account = season.accounts[Station("wood", "pi")]
    assert gaps_of(account) == [(after(minutes=30), 600, "silent"), (after(minutes=50), 1800, "not running")]
    assert (account.heard_s, account.lost_s, account.undated_s) == (2700, 600, 300)
    assert account.size_bytes == 2700 * RATE_HZ * 2
    assert len(season.verified_days) == 1


def test_the_change_to_summer_time_is_no_gap(tmp_path):
    results = Results(tmp_path, "wood", "pi")
    results.listen(datetime.fromisoformat("2027-03-28T00:50+00:00"), 10)
    results.listen(datetime.fromisoformat("2027-03-28T02:00+01:00"), 10)
    season = season_of(tmp_path)
    (account,) = season.accounts.values()
    assert not account.gaps()
    assert [slot.start.hour for slot in season.activity.hours] == [0, 2]


def test_the_ways_to_go_quiet(tmp_path):
    well, flat, unplugged, blocked = (Results(tmp_path / name, name, name) for name in "abcd")
    for results in well, flat, unplugged, blocked:
        results.listen(DAWN, 1)
        results.detect(sound=False)
    for results in well, unplugged, blocked:
        results.listen(after(days=5), 1)
    for day in 3, 4:
        blocked.listen(after(days=day), 1)
    well.detect(after(days=5), sound=False)
    blocked.detect(after(days=5), label="audit")
    unplugged.listen(after(days=5, minutes=1), 90, "lost", "microphone")
    assert list(season_of(tmp_path).silences().values()) == [
        "",
        "Nothing heard since 2027-05-01 05:01",
        "Nothing heard since 2027-05-06 05:01 (microphone)",
        "Nothing detected since 2027-05-01 05:00",
    ]


def daily_files(results, recorder, days, later=timedelta()):
    for day in days:
        results.finish_file(f"{recorder}/{day}.wav", after(days=day) + day * later, 60, 1_000)
        results.detect(after(days=day) + day * later, file=f"{recorder}/{day}.wav", sound=False)


@pytest.mark.parametrize("odd", [after(days=370), datetime.fromisoformat("1970-01-01T00:00+00:00")])
def test_an_odd_date_is_named_and_makes_no_gap_and_no_silence(tmp_path, odd):
    results = Results(tmp_path)
    for recorder, days in ("north", 5), ("south", 5), ("west", 2):
        daily_files(results, recorder, range(days))
    results.finish_file("north/odd.wav", odd, 60, 1_000)
    results.detect(odd, file="north/odd.wav", sound=False)
    season = season_of(tmp_path)
    assert list(season.silences().values()) == ["", "", "Nothing heard since 2027-05-02 05:01"]
    assert not any(account.gaps() for account in season.accounts.values())
    [note] = season.notes.lines()
    assert "odd date" in note and f"{odd:%Y-%m-%d %H:%M}, north/odd.wav" in note
    assert (len(season.verified_days), season.accounts[Station("north", "north")].heard_s) == (5, 360)


def test_whole_days_with_no_file_are_gaps_but_a_weekly_recorder_has_not_gone_quiet(tmp_path):
    results = Results(tmp_path)
    daily_files(results, "drifting", range(29), later=timedelta(minutes=2))
    daily_files(results, "missing", [0, 7, 21, 28])
    daily_files(results, "weekly", [0, 7, 14, 21])
    results.finish_file("weekly/last.wav", after(days=28), 60, 1_000)
    season = season_of(tmp_path)
    assert [len(account.gaps()) for account in season.accounts.values()] == [0, 3, 4]
    assert not any(season.silences().values()) and not season.notes.lines()


def test_time_on_an_unverified_clock_is_no_gap_and_no_silence(tmp_path):
    well, rebooted, broken = (Results(tmp_path / name, name, name) for name in "abc")
    for results in well, rebooted, broken:
        results.listen(DAWN, 10)
        results.listen(after(days=-100), 30, clock="unverified")
        results.listen(after(minutes=41), 10)
    well.listen(after(days=2), 1)
    for results in rebooted, broken:
        results.listen(after(days=-99), 5, clock="unverified")
    broken.listen(after(days=-99, minutes=5), 60, "lost", "microphone", "unverified")
    season = season_of(tmp_path)
    assert list(season.silences().values()) == ["", "", "Its log ends in faults"]
    assert not season.accounts[Station("b", "b")].gaps()


def test_a_linked_folder_is_read_once_and_a_broken_link_is_named(tmp_path, aru):
    Results(tmp_path / "drive/out", "wood", "pi").detect()
    Results(tmp_path / "season/marsh", "marsh", "pi-2").detect()
    for name, target in ("wood", "drive/out"), ("again", "drive"), ("loop", "season"), ("gone", "unmounted"):
        (tmp_path / "season" / name).symlink_to(tmp_path / target)
    assert [each.provenance.station.site for each in season_of(Path("season")).detections] == [
        "marsh",
        "wood",
    ]
    assert "not mounted: 1. The first: season/gone" in aru("report", "season")[2]


def test_a_file_that_could_not_be_read_is_named_until_it_is_mended(tmp_path):
    good, bad = (audiomoth(tmp_path / f"{name}.WAV", 1, after(hours=n), n) for n, name in enumerate("ab"))
    content = bad.read_bytes()
    bad.write_bytes(b"junk" * 12 + content[48:])
    for _ in range(2):
        run(tmp_path / "out", [good, bad])
    [note] = season_of(tmp_path).notes.lines()
    assert note.endswith(f"count for nothing: 1. The first: {bad}")
    bad.write_bytes(content)
    run(tmp_path / "out", [good, bad])
    assert not season_of(tmp_path).notes.lines()


@pytest.mark.parametrize(
    "cards", [("north_2027-05-01", "north_2027-05-15"), ("north/visit1", "north/visit2")]
)
def test_a_recorders_visits_are_one_recorder(tmp_path, cards):
    results = Results(tmp_path)
    for day, card in enumerate(cards):
        daily_files(results, f"Site/{card}", [3 * day])
    assert season_of(tmp_path).silences() == {Station("north", "north"): ""}


def test_a_picture_is_kept_until_its_clip_changes(tmp_path, aru):
    clip = Results(tmp_path / "out").detect()
    aru("report", "out")
    [picture] = Path("out/report/spectrograms").iterdir()
    picture.write_bytes(b"kept")
    aru("report", "out")
    assert picture.read_bytes() == b"kept"
    os.utime(picture, (0, clip.stat().st_mtime - 10))
    aru("report", "out")
    assert picture.read_bytes() != b"kept"


def test_a_spoilt_list_of_drawn_windows_is_named(tmp_path):
    Results(tmp_path).detect()
    (tmp_path / "audit.csv").write_text(
        f"id,file,start_s,end_s,clip\n../x,a,0,1,a.wav\nw{0:014},a,0,1,a.wav\n"
    )
    season = season_of(tmp_path)
    assert [each.clip for each in season.drawn] == [None]
    assert [line.partition(":")[0] for line in season.notes.lines()] == [
        "Rows left out",
        "Drawn windows whose clips are not there",
    ]


def test_cards_of_one_run_are_recorders_and_their_day_folders_are_not(tmp_path):
    results = Results(tmp_path)
    for day in 0, 1, 4:
        results.finish_file(f"/cards/north/2027050{day + 1}/a.WAV", after(days=day), 5400, 1_000)
    results.finish_file("/cards/south/Data/a.wav", None, 60, 500)
    results.finish_file("stdin", None, 1, 1)
    clip = results.detect(file="/cards/north/20270501/a.WAV")
    accounts = season_of(tmp_path).accounts
    assert [station.site for station in accounts] == ["north", "south", tmp_path.name]
    north, south, _ = accounts.values()
    assert (north.detections, north.size_bytes, north.clip_bytes) == (1, 3_000, clip.stat().st_size)
    assert gaps_of(north) == [(after(days=1, minutes=90), 3 * 86_400 - 5400, "no files")]
    assert (south.undated_s, south.heard_s_by_day) == (60, {})


def test_folders_of_one_name_stay_apart_and_count_once(tmp_path):
    for card in "north", "south":
        Results(tmp_path / card / "out").detect(file="/media/card/a.wav")
    season = season_of(tmp_path, tmp_path / "north/out")
    assert [each.provenance.station.site for each in season.detections] == ["north/out", "south/out"]
    assert len({each.id for each in season.detections}) == 2


def test_a_drive_that_was_copied_at_each_visit_counts_once_with_all_its_clips(tmp_path):
    drive = Results(tmp_path / "drive", "wood", "pi")
    for day, visit in enumerate(["may", "june"]):
        drive.listen(after(days=day), 10)
        drive.listen(after(days=day), 5, clock="unverified")
        clip = drive.detect(after(days=day))
        shutil.copytree(drive.path, tmp_path / "season" / visit)
        clip.unlink()
    season = season_of(tmp_path / "season")
    (account,) = season.accounts.values()
    assert (account.detections, account.heard_s) == (2, 1800)
    assert {each.time: each.folder.name for each in season.detections} == {DAWN: "may", after(days=1): "june"}
    (note,) = season.notes.lines()
    assert "count once: 1." in note


def test_clones_that_first_started_at_the_same_time_stay_apart(tmp_path):
    for recorder in "pi-1", "pi-2":
        Results(tmp_path / "out", "wood", recorder).detect()
        (tmp_path / "out").rename(tmp_path / recorder)
    assert len({each.id for each in season_of(tmp_path).detections}) == 2


def test_a_table_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    Results(tmp_path, "=wood", "pi").detect(score=0.75)
    (before,) = season_of(tmp_path).detections
    table = tmp_path / "detections.csv"
    header, row = table.read_text().replace(",", ";").splitlines()
    row = row.replace("0.750000", "0,75").replace(";0.0;3.0;", ";0;3;")
    table.write_bytes(f"\ufeff{header.upper()}\r\n\r\n{row}\r\n".encode())
    assert season_of(tmp_path).detections == [before]
    assert before.provenance.station.site == "=wood"


def test_damage_costs_only_its_own_rows(tmp_path, aru):
    results = Results(tmp_path, "wood", "pi")
    results.listen(DAWN, 2)
    results.detect().unlink()
    results.detect().write_text("not audio")
    results.detect()
    with (tmp_path / "detections.csv").open("a") as table:
        table.write("mic,1,2,01/05/2027 05:00,bird,0.6\nmic,70.0,7\0\0")
    with (tmp_path / "effort.csv").open("a") as table:
        table.write("2027-05-01T05:02:00.000+01:00,60,0,0,")
    status, _, notices = aru("report", tmp_path)
    assert status == 0
    for notice in "left out: 3.", "not there: 1.", "could not be read: 1.":
        assert notice in notices
    assert [each.time for each in season_of(tmp_path).detections] == [DAWN, DAWN, DAWN]


def audiomoth(path, serial, time, seed):
    """With the comment that its firmware writes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
        file.comment = (
            f"Recorded at {time:%H:%M:%S %d/%m/%Y} (UTC) by AudioMoth {serial:016X} at medium gain."
        )
        file.write(pcm16(tones(4, [(1, 2 + seed / 100)])))
    return path


def test_recorders_are_known_by_serial_whatever_their_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for serial in 1, 2, 3:
        run(paths=[audiomoth(Path("mount/a.WAV"), serial, DAWN, serial)])
    for serial in 1, 2:
        run(paths=[audiomoth(Path(f"site/AM{serial}/june/a.WAV"), serial, after(days=3), 0)])
    accounts = season_of(Path("out")).accounts
    assert [station.recorder[-1] for station in accounts] == ["1", "2", "3"]
    assert [bool(each.silence(after(days=3).timestamp())) for each in accounts.values()] == [
        False,
        False,
        True,
    ]


def test_a_card_that_was_scored_into_two_folders_counts_once(tmp_path):
    card = [audiomoth(tmp_path / "a.WAV", 1, DAWN, 0)]
    run(tmp_path / "one", card)
    run(tmp_path / "two", card, detector=Detector(Targets(), 0))
    season = season_of(tmp_path)
    assert (len(season.detections), [each.heard_s for each in season.accounts.values()]) == (1, [4])
    assert "in several folders" in season.notes.lines()[0]


def test_the_report_reads_the_ledger_while_a_recorder_holds_it_and_never_the_tables(tmp_path):
    seen = []

    def look():
        (tmp_path / "detections.csv").write_text("garbage")
        season = season_of(tmp_path)
        seen.append(
            (
                len(season.detections),
                [each.heard_s for each in season.accounts.values()],
                season.notes.lines(),
            )
        )

    microphone = SimulatedMicrophone(SimulatedClock(), at(20.25, look, forest([3, 10])))
    record(Config(storage=StorageConfig(str(tmp_path))), microphone, 30)
    assert seen == [(2, [pytest.approx(20, abs=4)], [])]


def test_a_damaged_ledger_is_named_and_left_as_it_is(tmp_path):
    run(tmp_path / "out", [audiomoth(tmp_path / "a.WAV", 1, DAWN, 0)])
    before = season_of(tmp_path)
    (tmp_path / "out/ledger.sqlite").write_bytes(b"garbage" * 1_000)
    season = season_of(tmp_path)
    # The windows' scores were only in the ledger.
    [old], [new] = before.detections, season.detections
    assert (
        new == replace(old, flagged_s=new.flagged_s, bird_s=new.bird_s, is_estimate=True)
        and "Damaged ledgers" in season.notes.lines()[0]
    )
    assert (tmp_path / "out/ledger.sqlite").read_bytes() == b"garbage" * 1_000
    run(tmp_path / "out", [])
    assert not season_of(tmp_path).notes.lines()


def test_the_folder_of_aru_gate_is_read(tmp_path):
    (tmp_path / "clips").mkdir()
    table = "file,start_s,end_s,timestamp,label,score,clip,model,threshold,muted_s\n"
    for name in "stdin_000001.0s", "stdin_000001.0s-2":
        soundfile.write(tmp_path / f"clips/{name}.wav", whistle(), RATE_HZ)
        table += f"stdin,1.000000,4.000000,,bird,0.9000,clips/{name}.wav,cnn-micro,0.5,0.5\n"
    (tmp_path / "detections.csv").write_text(table)
    season = season_of(tmp_path)
    assert [(each.length_s, each.muted_s, bool(each.clip)) for each in season.detections] == [
        (3, 0.5, True)
    ] * 2
    assert not season.notes.lines() and not (tmp_path / "ledger.sqlite").exists()


def test_a_stray_year_is_one_break_in_the_days():
    assert day_axis([20_003, 0, 20_000]) == [0, None, 20_000, 20_001, 20_002, 20_003]


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nowhere"], "no folder nowhere"),
        (["mine"], "holds no results"),
        (["out", "--out", "mine"], "is not a report"),
        (["out", "--out", "mine/index.html/x"], "Cannot write"),
        (["newer"], "A newer aru"),
        (["big"], "There are 3 detections"),
    ],
)
def test_refusals(tmp_path, aru, monkeypatch, arguments, message):
    monkeypatch.setattr("aru.report.season.MAX_DETECTIONS", 2)
    _, _, big = (Results(tmp_path / name) for name in ("out", "newer", "big"))
    for _ in range(3):
        big.detect(sound=False)
    (tmp_path / "newer/aru.json").write_text('{"format_version": 99}')
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/index.html").write_text("mine")
    assert message in aru("report", *arguments)[0]
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["mine"]


def test_a_deleted_clip_leaves_no_sound_in_the_report(tmp_path, aru):
    clip = Results(tmp_path / "out").detect(subtype="PCM_32")
    aru("report", "out")
    assert len(list(Path("out/report").glob("*/d*"))) == 2
    clip.unlink()
    aru("report", "out")
    assert not list(Path("out/report").glob("*/d*"))


def test_days_of_zeros_in_mid_season_are_one_gap(tmp_path):
    paths = [tmp_path / f"A_202705{day:02}_050000.wav" for day in range(1, 15)]
    for day, path in enumerate(paths):
        soundfile.write(path, whistle() * (not 3 <= day < 11), RATE_HZ)
    run(tmp_path / "out", paths)
    [account] = season_of(tmp_path).accounts.values()
    assert [(round(gap.length_s / 86_400), gap.fault) for gap in account.gaps()] == [(9, "lost")]


def test_a_recorder_of_an_earlier_season_has_not_gone_quiet(tmp_path):
    results = Results(tmp_path)
    daily_files(results, "early", range(4))
    daily_files(results, "late", range(400, 404))
    assert not any(season_of(tmp_path).silences().values())
