import runpy
import struct
import sysconfig
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aru.audio.makers import wamd_fields
from aru.audio.metadata import Metadata, guano_of_chunks, guano_of_tags, name_prefix, read_metadata
from aru.audio.start_time import header_time, settled_start


def wamd(entries):
    return b"".join(struct.pack("<HI", key, len(value)) + value for key, value in entries.items())


SONG_METER = {
    0x00: b"\1\0",
    0x01: b"SM4",
    0x02: b"S4A01234",
    0x10: bytes(range(255)),
    0x05: b"2021-06-11 05:00:02-03:30",
    0x06: b"WGS84,47.56150,S,52.71260,W,12",
    0xFFFF: b"\0",
}


def read(guano, name="a.wav"):
    start = settled_start(header_time(guano, ""), name).time
    return start and start.isoformat(), read_metadata(guano, "", name)


def test_wamd_agrees_with_the_guano_packages_converter(tmp_path):
    chunk = wamd(SONG_METER)
    body = b"WAVEwamd" + struct.pack("<I", len(chunk)) + chunk
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    converter = runpy.run_path(str(Path(sysconfig.get_path("scripts"), "wamd2guano.py")))
    theirs = converter["wamd"](str(tmp_path / "a.wav"))
    start, metadata = read(guano_of_chunks({b"wamd": chunk}))
    assert start == "2021-06-11T05:00:02-03:30"
    assert start.startswith(theirs["timestamp"].replace(tzinfo=None).isoformat())
    assert (
        metadata
        == Metadata(theirs["serial"], *theirs["gpsfirst"][:2])
        == Metadata("S4A01234", -47.5615, -52.7126)
    )


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({0x14: b",27.5,N,90.25,E", 0x15: b"-3.25C"}, Metadata("", 27.5, 90.25, None, -3.25)),
        ({0x06: b"WGS84,-27.5,90.25,300"}, Metadata("", -27.5, 90.25)),
        ({0x06: b",0.00000,N,0.00000,W"}, Metadata()),
        ({0x02: b"S4\nLoc Position: 1 2\0"}, Metadata("S4 Loc Position: 1 2")),
    ],
)
def test_wamd_entries(entries, expected):
    assert read(guano_of_chunks({b"wamd": wamd(entries)})) == (None, expected)


def test_guano_comes_before_wamd_which_fills_its_gaps():
    guano = b"GUANO|Version: 1.0\nTimestamp: 2021-06-11T05:00:00\nSerial: mine\nLoc Position:"
    assert read(guano_of_chunks({b"guan": guano, b"wamd": wamd(SONG_METER)})) == (
        "2021-06-11T05:00:00-03:30",
        Metadata("mine", -47.5615, -52.7126),
    )


@given(st.integers(0, len(wamd(SONG_METER))))
def test_a_cut_wamd_gives_whole_values_or_none(length):
    whole = wamd_fields(wamd(SONG_METER))
    assert all(value in ("", whole[key]) for key, value in wamd_fields(wamd(SONG_METER)[:length]).items())


@pytest.mark.parametrize(
    ("start", "location", "name"),
    [
        ("2021-06-11T05:00:02+1000", "-27.3888+152.8808", "a.flac"),
        ("2021-06-11T05:00:02+10:00   ", "[-27.3888 +152.8808]", "a.flac"),
        ("2021-06-11 05:00:02", "-27.3888 +152.8808", "20210611T050000+1000_REC.flac"),
        ("2021-06-11T05:00:02+1000", "unknown", "20210611T050000_REC [-27.3888 152.8808].flac"),
        ("2021-06-11T05:00:02+1000", "", "20210611T050000+1000_REC_-27.3888+152.8808.flac"),
    ],
)
def test_frontier_labs_tags(start, location, name):
    tags = {
        "RecordingStart": start,
        "SENSORUID": " 000417 ",
        "SensorLocation": location,
        "BatteryLevel": "085p 3.91V",
    }
    assert read(guano_of_tags(tags), name) == (
        "2021-06-11T05:00:02+10:00",
        Metadata("000417", -27.3888, 152.8808, 3.91),
    )


def test_a_clips_comment_is_its_guano():
    tags = {
        "COMMENT": "GUANO|Version: 1.0\nTimestamp: 2021-06-11T05:00:02\nSerial: 7\nXY|Battery Voltage: 4.1"
    }
    assert read(guano_of_tags(tags)) == ("2021-06-11T05:00:02", Metadata("7", battery_v=4.1))


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("SM3_0+1_20210611$050000.wav", "SM3"),
        ("audio-fen-2022-08-30_12-08-00.wav", "audio-fen"),
        ("5122.210611100003.wav", "5122"),
        ("S20240102T030405000678+0545_E20240102T040405.wav", ""),
        ("3f2b8c1e-7a4d-4e0b-9c55-0a1b2c3d4e5f_20210611-050000Z.mp3", ""),
    ],
)
def test_prefixes(name, prefix):
    assert name_prefix(name) == prefix
