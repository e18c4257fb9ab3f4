import re
from pathlib import Path

import guano
import pytest
import soundfile

from aru.audio.files import open_file
from aru.batch.run import redeploy
from aru.config import Config, StorageConfig
from aru.errors import AruError
from aru.field.recorder import Recorder
from aru.pipeline.loop import Detector
from aru.results.deployments_file import read_deployments
from tests.batch.test_batch import run
from tests.testbed.loudness import Loudness, pcm16, tones
from tests.testbed.outputs import clips_in, query, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest

OUT, TABLE = Path("out"), Path("places.csv")
HEADER = "serial,site,recorder,latitude,longitude,timezone,clock_offset_s,from,to\n"
PLACES = (
    HEADER + "s4a1,Étang,,51.5,-1.25,Europe/London,90,2024-05-01,2024-05-14\n"
    "s4a1,Ridge,Kestrel,52,1,UTC+2,,2024-05-15,\n"
)


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def card(*names):
    for number, path in enumerate(map(Path, names)):
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, pcm16(tones(5 + number, [(2.1, 2.2)])), 16_000)
    return list(map(Path, names))


def table(text):
    TABLE.write_text(text, encoding="utf-8")
    return TABLE


def places(path=OUT):
    return [tuple(map(row.get, ("site", "recorder", "latitude", "timestamp"))) for row in rows(path)]


@pytest.mark.parametrize("clips", ["wav", "flac"])
@pytest.mark.parametrize("is_late", [False, True])
def test_site_position_and_local_time_reach_tables_and_guano_before_or_after_scoring(is_late, clips):
    paths = card("card/S4A1_20240514_235000.wav", "card/S4A1_20240515_050000.wav")
    wrong = "serial,site,latitude,longitude,timezone,clock_offset_s\nS4A1,Wrong,1,1,UTC-9,5000\n"
    run(paths=paths, clips=clips, deployments=table(wrong if is_late else PLACES))
    before = {row["id"]: (OUT / row["clip"]).stat().st_size for row in rows(OUT)}
    if is_late:
        paths[0].unlink()
        assert redeploy(OUT, table(PLACES)) == (2, 2)
    assert places() == [
        ("Étang", "S4A1", "51.5", "2024-05-14T23:48:30.500+01:00"),
        ("Ridge", "Kestrel", "52.0", "2024-05-15T05:00:00.500+02:00"),
    ]
    assert rows(OUT / "calls.csv")[0]["timestamp"] == "2024-05-14T23:48:31.600+01:00"
    assert rows(OUT / "recordings.csv")[0]["recorded_timestamp"] == "2024-05-14T23:50:00.000"
    assert query(OUT, "SELECT timestamp FROM scores")[0] == ("2024-05-14T23:48:30.000+01:00",)
    assert {row["id"]: (OUT / row["clip"]).stat().st_size for row in rows(OUT)} == before
    assert [clip.split("/")[1] for clip in clips_in(OUT)] == (
        ["Wrong"] * 2 if is_late else ["Ridge", "Étang"]
    )
    clip = OUT / rows(OUT)[0]["clip"]
    tags = (
        guano.GuanoFile(str(clip), strict=True)
        if clips == "wav"
        else guano.GuanoFile.from_string(soundfile.SoundFile(clip).comment)
    )
    assert (tags["ARU|Site"], tags["Loc Position"], tags["Length"]) == ("Étang", (51.5, -1.25), 3.5)
    assert tags["Timestamp"].isoformat() == "2024-05-14T23:48:30.500000+01:00"
    assert (
        soundfile.read(clip, dtype="int16")[0].tolist()
        == pcm16(tones(5, [(2.1, 2.2)]))[8_000:64_000, 0].tolist()
    )
    assert not (OUT / "set-aside").exists()


def test_a_time_with_its_own_zone_is_converted_and_a_later_run_remembers_the_table():
    first, second = card("S4A1_20240502_040130Z.wav", "S4A1_20240503_040130Z.wav")
    run(paths=[first], deployments=table(PLACES))
    run(paths=[second])
    assert [place[3] for place in places()] == [f"2024-05-0{day}T05:00:00.500+01:00" for day in (2, 3)]


def test_recordings_that_match_no_row_or_two_are_named_and_left_as_recorded(caplog):
    paths = card(
        "north/A_20240501_050000.wav", "north/B_20240501_050000.wav", "northwest/C_20240501_050000.wav"
    )
    run(paths=paths, deployments=table("serial,folder,site\n,NORTH\\,wood\nB,,marsh\n"))
    assert [place[:2] for place in places()] == [("wood", "A"), ("", "B"), ("", "C")]
    assert re.search("'B' that match lines 2 and 3 .*north/B_2024", caplog.text)
    assert re.search("'C' that match no row .*northwest/C_2024", caplog.text)
    assert [row["deployment_lines"] for row in rows(OUT / "recordings.csv")] == ["2", "2 3", ""]


@pytest.mark.parametrize(
    ("site", "folder"),
    [
        ("..", "unnamed"),
        ("../../x", "x"),
        ("a/b\\c:d?", "a_b_c_d"),
        ("NUL", "NUL_"),
        ("=1+1", "1+1"),
        ("鳥" * 99, "鳥" * 50),
    ],
)
def test_a_site_stays_text_in_folders_and_tables(site, folder):
    run(paths=card("A_20240501_050000.wav"), deployments=table(f"serial,site\nA,{site}\n"))
    [row] = rows(OUT)
    assert row["clip"].split("/")[:3] == ["clips", folder, "2024-05-01"] and clips_in(OUT) == [row["clip"]]
    assert row["site"] == "'" * site.startswith("=") + site


def test_a_microphone_takes_its_site_and_its_clock_offset_once():
    clock = SimulatedClock()
    config = Config(name="oak", storage=StorageConfig("out", audit_share=0))
    options = {"microphone": SimulatedMicrophone(clock, forest([3])), "clock": clock}
    given = table("serial,site,clock_offset_s\noak,wood,60\n")
    list(
        Recorder(
            config, Detector(Loudness()), lambda: clock.elapsed_s > 8, deployments=given, **options
        ).record()
    )
    corrected = [("wood", "oak", "", "2030-05-01T03:59:01.500+00:00")]
    assert places() == corrected and rows(OUT / "effort.csv")[0]["timestamp"].startswith(
        "2030-05-01T03:59:00"
    )
    redeploy(OUT, given)
    (OUT / "ledger.sqlite").unlink()
    redeploy(OUT, given)
    assert places() == corrected
    redeploy(OUT, table("serial,site\noak,marsh\n"))
    assert places()[0][::3] == ("marsh", "2030-05-01T04:00:01.500+00:00")
    assert rows(OUT / "effort.csv")[0]["site"] == "marsh"


@pytest.mark.parametrize(
    "written",
    [
        "2024/5/31",
        "31/05/2024",
        "5/31/2024",
        "31.05.2024",
        "31 May 2024",
        '"May 31, 2024"',
        "31-May-2024",
        "20240531",
        "2024-05-31 12:00 AM",
    ],
)
def test_dates_as_people_type_them(written):
    [row] = read_deployments(table(f"My survey\n\nSerial,From\n\nA,{written}\n"))
    assert row.first_time == "2024-05-31T00:00:00"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",wood", "no serial or folder"),
        ("2.40435E+15,wood", "made the serial"),
        ("A,,,51.5", "both latitude and longitude"),
        ("A,,,91,0", "latitude is '91'"),
        ("A,,,nan,0", "latitude is 'nan'"),
        ("A,,,,,Paris", "Europe/London"),
        ('A,,,,,,"3,600"', "thousands"),
        ("A,,,,,,,01/05/2024", "either number may be the month"),
        ("A,,,,,,,45413", "Write a date"),
        ("A,,,,,,,2024-05-02,2024-05-01", "not after"),
        ("A," + "x" * 101, "over 100"),
    ],
)
def test_a_mistake_is_named_with_its_line_before_anything_is_written(row, cause):
    with pytest.raises(AruError, match=f"line 2: .*{cause}"):
        run(paths=card("a.wav"), deployments=table(HEADER + row))
    assert not OUT.exists()


def test_the_empty_cells_of_r():
    [row] = read_deployments(table(HEADER + "A,NA,,NA,NA,NA,NA,NA,NA"))
    assert row == (2, "A", "", "NA", "", None, None, "", 0, "", "", False)


def test_a_column_that_was_probably_meant_is_named(caplog):
    read_deployments(table("serial,lat,timzone,habitat\nA,1,UTC,wood\n"))
    assert [re.findall("'(.*?)'", line) for line in caplog.messages] == [
        ["lat", "latitude"],
        ["timzone", "timezone"],
    ]


@pytest.mark.parametrize(
    ("name", "recorder"),
    [
        ("x/S4A03895_20190522_050000.wav", "S4A03895"),
        ("x/SM3_0+1_20150704$213000.wav", "SM3"),
        ("x/Swift_One_20220719_000000_-0400.wav", "Swift_One"),
        ("site/AM01/visit2/20240501/20240501_050000.wav", "site/AM01"),
        ("north_2024-05-15/Data/a.wav", "north"),
    ],
)
def test_a_recorder_with_no_serial_goes_by_its_prefix_or_else_its_folder(name, recorder):
    run(paths=card(name))
    assert places()[0][1] == recorder


def test_what_real_headers_say_is_kept(data):
    run(paths=[data / "formats/AUDIOMOTH.WAV"], clips="none")
    assert query(OUT, "SELECT recorder, battery_v, temperature_c FROM recordings") == [
        ("240435055C7B17DB", 4.1, 5.8)
    ]


def test_what_guano_says_is_kept():
    [path] = card("a.wav")
    tags = guano.GuanoFile(str(path))
    tags["Serial"], tags["Loc Position"], tags["Temperature Int"] = "SMA1", (-33.5, 151.25), -2.5
    tags.write(make_backup=False)
    with open_file(path) as source:
        assert source.metadata == ("SMA1", -33.5, 151.25, None, -2.5)


def test_the_command_takes_the_table_alone_and_an_audit(aru):
    card("card/S4A1_20240502_050000.wav", "card/S4A1_20240602_050000.wav")
    assert "holds no results" in aru("detect", "--deployments", table(PLACES))[0]
    assert "not a share" in aru("detect", "card", "--audit", 2)[0]
    assert aru("detect", "card", "--threshold", 1, "--audit", 1, "--jobs", 1)[0] == 0
    status, out, _ = aru("detect", "--deployments", TABLE)
    assert status == 0 and "2 of 2" in out
    assert {(row["label"], row["site"]) for row in rows(Path("aru-out"))} == {
        ("audit", "Étang"),
        ("audit", "Ridge"),
    }
