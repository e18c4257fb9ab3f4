from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aru.audio.files import open_file
from aru.audio.start_time import header_time, in_zone, parse_zone, settled_start

COMMENT = "Recorded at 23:32:00 01/05/2021 ({}) by AudioMoth 240435055C7B17DB"


def iso(guano="", comment="", name=""):
    time = settled_start(header_time(guano, comment), name).time
    return time and time.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20230510_073000.WAV", "2023-05-10T07:30:00"),
        ("24F3190361DA5F95_20230510_073000T.WAV", "2023-05-10T07:30:00"),
        ("S4A03895_20190522_050000.wav", "2019-05-22T05:00:00"),
        ("SM301_0+1_20150704$213000.wav", "2015-07-04T21:30:00"),
        ("SwiftOne_20220719_000000_-0400.wav", "2022-07-19T00:00:00-04:00"),
        ("SWIFT_20220719_000000Z.wav", "2022-07-19T00:00:00+00:00"),
        ("5E0BE100.WAV", "2020-01-01T00:00:00+00:00"),
        ("00000000.WAV", "1970-01-01T00:00:00+00:00"),
        ("0000003C.WAV", "1970-01-01T00:01:00+00:00"),
        ("20191026T000000+1000_REC.flac", "2019-10-26T00:00:00+10:00"),
        ("20230304T051500.25-0330_Dawn [47.5615 -52.7126].wav", "2023-03-04T05:15:00.250000-03:30"),
        ("S20240102T030405000678+0545_E20240102T040405.wav", "2024-01-02T03:04:05.000678+05:45"),
        ("2022-08-30T12_08_00.000Z.mp3", "2022-08-30T12:08:00+00:00"),
        ("2022-08-30T12:08:00.125+02:00.mp3", "2022-08-30T12:08:00.125000+02:00"),
        ("audio-fen-2022-08-30_12-08-00.wav", "2022-08-30T12:08:00"),
        ("2022-08-30 12.08.00.m4a", "2022-08-30T12:08:00"),
        ("FEN_20210611_100000+1000.wav", "2021-06-11T10:00:00+10:00"),
        ("FEN_20210611_100000_UTC+2.wav", "2021-06-11T10:00:00+02:00"),
        ("FEN_20210611_100000(-0400).wav", "2021-06-11T10:00:00-04:00"),
        ("FEN_20210611_100000_UTC.wav", "2021-06-11T10:00:00+00:00"),
        ("FEN_20210611_100000-05_left.wav", "2021-06-11T10:00:00-05:00"),
        ("FEN_20210611T100000-05.wav", "2021-06-11T10:00:00-05:00"),
        ("FEN_20210611_044802_010.wav", "2021-06-11T04:48:02.010000"),
        ("FEN_20210611-100000Z.mp3", "2021-06-11T10:00:00+00:00"),
        ("20210611100000.cut.wav", "2021-06-11T10:00:00"),
        ("FEN_20211231_240000-0930.wav", "2022-01-01T00:00:00-09:30"),
        ("5122.210611100003.wav", "2021-06-11T10:00:03"),
        ("FEN2019_01_20190522_050000.wav", "2019-05-22T05:00:00"),
        ("20210611_999999_20210612_100000.wav", "2021-06-12T10:00:00"),
        ("2022-11-21-birdnet-16:09:08.wav", "2022-11-21T16:09:08"),
        ("Robin-85-2022-11-21-birdnet-RTSP_1-16_09_08.mp3", "2022-11-21T16:09:08"),
        ("201909 1T050000+1000_REC.flac", "2019-09-01T05:00:00+10:00"),
        ("00000017.WAV", None),
        ("210611_0012.wav", None),
        ("FEN_20210611_100000-5_left.wav", None),
        ("FEN_20210611_240001.wav", None),
        ("20190522.wav", None),
        ("55512345.wav", None),
        ("20191322_050000.wav", None),
        ("XC120190522_0500001.wav", None),
        ("blackbird.wav", None),
    ],
)
def test_names(name, expected):
    assert iso(name=name) == expected


@pytest.mark.parametrize(
    "ending",
    [
        "-01",
        "-1",
        "-0001",
        "-110000",
        "_00600",
        ".60C33420",
        "_Zeeland",
        "_+12-080",
        "+12.3456+080.1234",
        " (2)",
    ],
)
def test_what_follows_a_time_is_not_always_an_offset_or_a_fraction(ending):
    assert iso(name=f"20210611_100000{ending}.wav") == "2021-06-11T10:00:00"


@pytest.mark.parametrize(
    ("header", "name", "expected"),
    [
        ("10:00:03", "100000+1000", "10:00:03+10:00"),
        ("10:00:00+10:00", "100000_010", "10:00:00.010000+10:00"),
        ("10:00:00+01:00", "100000+1000", "10:00:00+01:00"),
        ("10:00:00", "000000Z", "00:00:00+00:00"),
        ("10:00:07", "100000_010", "10:00:07"),
    ],
)
def test_a_name_gives_what_the_header_lacks(header, name, expected):
    assert iso(f"Timestamp: 2021-06-11T{header}", name=f"20210611_{name}.wav") == f"2021-06-11T{expected}"


@pytest.mark.parametrize(("zone", "offset"), [("UTC", "+00:00"), ("UTC+1", "+01:00"), ("UTC-3:30", "-03:30")])
def test_audiomoth_zones(zone, offset):
    assert iso(comment=COMMENT.format(zone)) == f"2021-05-01T23:32:00{offset}"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2024-09-03T19:31:30", "2024-09-03T19:31:30"),
        ("2024-09-03 19:31:30-4:00", "2024-09-03T19:31:30-04:00"),
        ("2024-09-03T19:31:30.25Z", "2024-09-03T19:31:30.250000+00:00"),
        ("2024-09-03", None),
        ("2024-09-03T19:31:30+99:00", None),
    ],
)
def test_guano(value, expected):
    assert iso(f"GUANO|Version: 1.0\nTimestamp: {value}\nLength: 1") == expected


def test_guano_comes_before_the_comment_and_the_comment_before_the_name():
    comment, name = COMMENT.format("UTC"), "20190522_050000.wav"
    assert iso("Timestamp: 2024-09-03T19:31:30", comment, name).startswith("2024")
    assert iso("Timestamp: 2024-19-03T19:31:30", comment, name).startswith("2021")


@pytest.mark.parametrize(
    ("name", "zone", "two_hours_on"),
    [
        ("20240331_003000.wav", "Europe/London", "2024-03-31T02:30:00+00:00"),
        ("20240701_003000.wav", "Europe/London", "2024-07-01T02:30:00+01:00"),
        ("20240701_003000.wav", "UTC-3:30", "2024-07-01T02:30:00-03:30"),
        ("WOO_20170611_100000+1000.wav", "Europe/London", "2017-06-11T12:00:00+10:00"),
        ("20240701_003000_-0400.wav", "+02:00", "2024-07-01T02:30:00-04:00"),
    ],
)
def test_a_zone_is_supplied_only_where_none_is_written(name, zone, two_hours_on):
    start = in_zone(settled_start(None, name).time, parse_zone(zone))
    assert (start + timedelta(hours=2)).isoformat() == two_hours_on


@given(st.text() | st.from_regex(r"UTC[+-]\d\d:\d\d", fullmatch=True))
def test_any_text_is_a_zone_or_is_named(text):
    try:
        assert in_zone(datetime(2024, 1, 1), parse_zone(text)).tzinfo
    except ValueError as error:
        assert text in str(error)


@given(st.datetimes(datetime(1970, 1, 1), datetime(2099, 1, 1)), st.integers(-12 * 60, 14 * 60))
def test_any_time_and_offset_is_read_back_from_a_name(local, offset_minutes):
    time = local.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=offset_minutes)))
    assert iso(name=f"Swift_{time:%Y%m%d_%H%M%S_%z}.wav") == time.isoformat()


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2099, 1, 1)),
    st.integers(-12 * 4, 14 * 4),
    st.sampled_from(
        ["%Y%m%dT%H%M%S.%f%z", "a_%Y%m%d_%H%M%S.%f%z_b", "%Y-%m-%dT%H_%M_%S.%f%z", "S%Y%m%dT%H%M%S%f%z"]
    ),
)
def test_neither_an_offset_nor_a_fraction_is_dropped(local, offset_quarters, layout):
    time = local.replace(tzinfo=timezone(timedelta(minutes=15 * offset_quarters)))
    assert iso(name=f"{time:{layout}}.wav") == time.isoformat()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("formats/AUDIOMOTH.WAV", "2021-05-01T23:32:00+00:00"),
        ("formats/STEREO.WAV", "2021-05-01T23:32:00+00:00"),
        ("formats/AudiomothNoBatCalls.WAV", "2024-09-03T19:31:30+01:00"),
        ("formats/izotoperx_cues_test.wav", None),
        ("cards/audiomoth/AM1_20230510_073000.WAV", "2023-05-10T07:30:00+00:00"),
        ("cards/songmeter/S4A03895_20190522_050000.wav", "2019-05-22T05:00:00"),
    ],
)
def test_real_recorders(data, path, expected):
    with open_file(data / path) as source:
        assert (source.start and source.start.isoformat()) == expected
