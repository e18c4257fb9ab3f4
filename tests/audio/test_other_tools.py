"""Files as SoX, FFmpeg and other makers' recorders write them."""

import io
import struct
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aru.audio.files import open_file
from aru.audio.finding import find_recordings
from aru.audio.metadata import read_metadata
from aru.audio.samples import to_floats
from aru.errors import AruError
from tests.testbed.loudness import tones
from tests.testbed.needs import need_program
from tests.testbed.outputs import rows

RATE_HZ = 16_000
SOX_FORMS = [
    *(f"-e signed -b {bits}" for bits in (16, 24, 32)),
    *(f"-e {name}" for name in ("unsigned -b 8", "float -b 32", "float -b 64", "u-law", "a-law")),
    *(f"-e {name}" for name in ("ima-adpcm", "ms-adpcm", "gsm")),
]
FFMPEG_CODECS = [
    *(f"pcm_{name}" for name in ("u8", "s16le", "s24le", "s32le", "f32le", "f64le", "mulaw", "alaw")),
    *("adpcm_ms", "adpcm_ima_wav", "adpcm_yamaha"),
]
COMMENT = "Recorded at 07:30:00 10/05/2023 (UTC) by AudioMoth 24F3190361DA5F95"


@pytest.fixture(autouse=True)
def tools():
    need_program("sox", "sox"), need_program("ffmpeg", "ffmpeg")


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def read(path):
    with open_file(Path(path)) as source:
        return to_floats(np.concatenate(list(source.blocks)))


def check_against(path, decoded, caplog):
    expected, found = soundfile.read(io.BytesIO(decoded), dtype="float32", always_2d=True)[0], read(path)
    assert found.shape == expected.shape and not caplog.text
    # Decoders of ADPCM round in their own ways.
    np.testing.assert_allclose(found, expected, atol=0.004 if b"adpcm" in bytes(path) else 1e-6)


@pytest.mark.parametrize("form", SOX_FORMS)
@pytest.mark.parametrize("options", ["-t wav", "-t wavpcm", "-t wav -B", "piped"])
def test_every_wav_of_sox_reads_as_sox_reads_it(tmp_path, caplog, form, options):
    for channels, frames in (1, 8_001), (2, 4_000), (3, 3_333):
        soundfile.write(
            source := tmp_path / "in.wav", tones(1, [(0.1, 0.2)], 8_000 + 1, channels)[:frames], 8_000
        )
        path, is_piped = tmp_path / f"{form.split()[1]}.wav", options == "piped"
        output = ["-t", "wav", "-"] if is_piped else [*options.split(), path]
        made = subprocess.run(
            ["sox", "-D", *["--ignore-length"] * is_piped, source, *form.split(), *output],
            capture_output=True,
        )
        if is_piped:
            path.write_bytes(made.stdout)
        decoded = subprocess.run(
            ["sox", path, "-e", "float", "-b", "64", tmp_path / "out.wav"], capture_output=True
        )
        if made.returncode or decoded.returncode:
            continue
        try:
            check_against(path, (tmp_path / "out.wav").read_bytes(), caplog)
        except AruError:
            # What no standard describes may be refused, but never misread.
            assert "-B" in options or "gsm" in form or (channels > 2 and "adpcm" in form)


@settings(max_examples=40)
@given(
    codec=st.sampled_from(FFMPEG_CODECS),
    channels=st.sampled_from([1, 2, 6]),
    frames=st.integers(3_000, 9_000),
    options=st.sampled_from(["", "-rf64 always", "-rf64 auto", "-write_bext 1", "-write_peak on", "piped"]),
)
def test_every_wav_of_ffmpeg_reads_as_ffmpeg_reads_it(tmp_path_factory, codec, channels, frames, options):
    folder = tmp_path_factory.getbasetemp()
    channels = min(channels, 2) if "adpcm" in codec else channels
    options = options if codec in ("pcm_u8", "pcm_s16le") or "peak" not in options else ""
    soundfile.write(source := folder / "in.wav", tones(1, [(0.1, 0.2)], RATE_HZ, channels)[:frames], RATE_HZ)
    path = folder / f"{codec}.wav"
    if options == "piped":
        path.write_bytes(ffmpeg("-i", source, "-c", codec, "-f", "wav", "-"))
    else:
        ffmpeg("-i", source, "-c", codec, *options.split(), path)
    expected = np.frombuffer(ffmpeg("-i", path, "-f", "f32le", "-"), np.float32).reshape(-1, channels)
    np.testing.assert_allclose(read(path), expected, atol=0.004 if "adpcm" in codec else 1e-6)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg", "opus", "m4a", "wv", "aiff"])
def test_parts_that_ffmpeg_splits_off_are_whole_and_healthy(tmp_path, caplog, suffix):
    soundfile.write(tmp_path / "in.wav", tones(12, [(1, 11)]), RATE_HZ)
    ffmpeg("-i", tmp_path / "in.wav", whole := tmp_path / f"whole.{suffix}")
    ffmpeg("-i", whole, "-f", "segment", "-segment_time", 4, "-c", "copy", tmp_path / f"part%d.{suffix}")
    ffmpeg("-ss", 4, "-t", 4, "-i", whole, "-c", "copy", tmp_path / f"part8.{suffix}")
    ffmpeg("-i", whole, "-ss", 4, "-t", 4, "-c", "copy", tmp_path / f"part9.{suffix}")
    for path in sorted(tmp_path.glob("part*")):
        if len(expected := np.frombuffer(ffmpeg("-i", path, "-f", "f32le", "-"), np.float32)):
            assert len(read(path)) == pytest.approx(len(expected), abs=2_048) and not caplog.text, path.name


def audiomoth(path, sound, comment=COMMENT):
    path.parent.mkdir(exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
        file.comment, file.artist = comment, "AudioMoth 24F3190361DA5F95"
        file.write(sound)
    return path


def noise(length_s, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, length_s * RATE_HZ)


def starts(out="aru-out"):
    return [row["timestamp"] for row in rows(Path(out, "recordings.csv"))]


def test_pieces_that_are_named_on_a_clock_further_west_keep_their_order(aru):
    audiomoth(whole := Path("whole.wav"), noise(60))
    Path("card").mkdir()
    for at_s in 0, 20, 40:
        ffmpeg("-ss", at_s, "-t", 20, "-i", whole, "-c", "copy", f"card/20230510_0330{at_s:02}.wav")
    aru("detect", "card", "--jobs", 1)
    assert starts() == [f"2023-05-10T07:30:{at_s:02}.000+00:00" for at_s in (0, 20, 40)]


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_numbered_parts_follow_one_another(aru, suffix):
    audiomoth(whole := Path("whole.wav"), noise(9))
    Path("card").mkdir()
    for number in range(3):
        ffmpeg("-ss", 3 * number, "-t", 3, "-i", whole, f"card/20230510_073000_00{number}.{suffix}")
    assert "differs" not in aru("detect", "card", "--jobs", 1)[2]
    assert [start[11:23] for start in starts()] == [f"07:30:0{at_s}.000" for at_s in (0, 3, 6)]


def test_a_file_that_has_lost_its_serial_number_stays_with_its_recorder(aru):
    Path("card").mkdir()
    audiomoth(Path("card/20230510_073000.WAV"), noise(2))
    soundfile.write("card/20230510_083000.flac", noise(3)[::-1], RATE_HZ)
    aru("detect", "card", "--jobs", 1)
    assert [row["recorder"] for row in rows(Path("aru-out/recordings.csv"))] == ["24F3190361DA5F95"] * 2


def test_loud_floats_that_came_from_whole_numbers_are_not_clipped(aru):
    soundfile.write(
        "loud.wav", np.rint(np.random.default_rng(0).normal(0, 3, 3 * RATE_HZ)) / 2, RATE_HZ, "FLOAT"
    )
    aru("detect", "loud.wav")
    assert float(rows(Path("aru-out/recordings.csv"))[0]["clipped_s"]) == 0


def test_pieces_with_a_copied_header_take_their_names_times(aru):
    audiomoth(whole := Path("whole.wav"), noise(6))
    Path("card").mkdir()
    for at_s in 0, 2, 4:
        ffmpeg("-ss", at_s, "-t", 2, "-i", whole, "-c", "copy", f"card/20230510_07300{at_s}.wav")
    notices = aru("detect", "card", "--jobs", 1)[2]
    assert starts() == [f"2023-05-10T07:30:0{at_s}.000+00:00" for at_s in (0, 2, 4)]
    assert notices.count("The name counts") == 1 and "Other files like it: 1" in notices


@pytest.mark.parametrize(
    ("name", "notice"), [("20230510_093000", ""), ("20230511_120307", "The header counts")]
)
def test_a_recorders_own_header_beats_a_name(aru, name, notice):
    notices = aru("detect", audiomoth(Path(f"{name}.wav"), noise(2)))[2]
    assert (
        starts() == ["2023-05-10T07:30:00.000+00:00"] and notice in notices and bool(notice) == bool(notices)
    )


def test_a_piece_with_no_zone_takes_its_recorders(aru):
    audiomoth(Path("card/20230510_063000.WAV"), noise(2, 1), "Split from 20230510_060000.WAV as file 2 of 2.")
    audiomoth(Path("card/20230510_073000.WAV"), noise(2))
    Path("places.csv").write_text("serial,timezone\n24F3190361DA5F95,America/New_York\n")
    assert (
        "are in UTC, as its others are"
        in aru("detect", "card", "--deployments", "places.csv", "--jobs", 1)[2]
    )
    assert starts() == ["2023-05-10T02:30:00.000-04:00", "2023-05-10T03:30:00.000-04:00"]


def test_a_time_that_does_not_exist_shows_a_fixed_clock(aru):
    for hour in 0, 1, 2:
        soundfile.write(f"A_20190331_0{hour}3000.wav", noise(1, hour), RATE_HZ)
    notices = aru("detect", ".", "--timezone", "Europe/London", "--jobs", 1)[2]
    assert starts() == [f"2019-03-31T0{hour}:30:00.000+00:00" for hour in (0, 1, 2)]
    assert notices.count("its clock is fixed") == 1


def test_broadcast_wav_gives_its_time(tmp_path):
    soundfile.write(tmp_path / "in.wav", noise(1), RATE_HZ)
    tags = "-metadata", "origination_date=2024:05:01", "-metadata", "origination_time=05-00-07"
    ffmpeg("-i", tmp_path / "in.wav", "-write_bext", 1, *tags, tmp_path / "ZOOM0001.WAV")
    with open_file(tmp_path / "ZOOM0001.WAV") as source:
        assert source.start.isoformat() == "2024-05-01T05:00:07"


@pytest.mark.parametrize(
    ("length", "rate_hz"), [("", 160_000), ("Length: 0.1", 160_000), ("Length: 1", 16_000)]
)
def test_time_expansion_is_undone_once(tmp_path, length, rate_hz):
    soundfile.write(path := tmp_path / "a.wav", noise(1), RATE_HZ)
    guano = f"GUANO|Version: 1.0\nTE: 10\n{length}".encode().ljust(64)
    path.write_bytes(path.read_bytes() + b"guan" + struct.pack("<I", len(guano)) + guano)
    with open_file(path) as source:
        assert source.format.rate_hz == rate_hz


def test_a_long_run_of_lost_headers_is_read(tmp_path):
    paths = [tmp_path / f"A_20240501_{hour:02}0000.wav" for hour in range(24)]
    for hour, path in enumerate(paths):
        soundfile.write(path, noise(1), RATE_HZ)
        if 3 <= hour < 21:
            path.write_bytes(bytes(44) + path.read_bytes()[44:])
    assert all(np.array_equal(read(path), read(paths[0])) for path in paths)


def test_whatever_holds_sound_is_found_and_nothing_else(tmp_path, caplog):
    soundfile.write(wav := tmp_path / "a.wav", noise(2), RATE_HZ)
    names = ["a.wav", "b.mp4", "c.webm", "d.3gp", "e.aac", "f.wma", "g.mkv", "h.mov"]
    for name in names[1:]:
        ffmpeg("-i", wav, *["-c:a", "aac"] * (name == "d.3gp"), tmp_path / name)
    (tmp_path / "i.bak").write_bytes(wav.read_bytes())
    ffmpeg("-f", "lavfi", "-i", "color", "-frames", 1, tmp_path / "photo.jpg")
    (tmp_path / "dump.bin").write_bytes(np.random.default_rng(0).bytes(100_000))
    found = find_recordings([tmp_path], lambda _: False, print)
    assert [path.name for path in found] == [*names, "i.bak"]
    assert all(len(read(path)) >= 1.8 * RATE_HZ for path in found) and not caplog.text


def test_frontier_labs_header_faults_and_loud_floats_get_no_notice(aru):
    soundfile.write(wav := Path("a.wav"), noise(2), RATE_HZ)
    content = wav.read_bytes()
    wav.write_bytes(content[:40] + struct.pack("<I", len(content)) + content[44:])
    soundfile.write(flac := Path("b.flac"), noise(2, 1), RATE_HZ)
    content = flac.read_bytes()
    flac.write_bytes(content[:22] + struct.pack(">I", 4 * RATE_HZ) + content[26:])
    soundfile.write("c.wav", 200 * noise(2, 2), RATE_HZ, "FLOAT")
    assert aru("detect", ".", "--jobs", 1)[::2] == (0, "")


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("Loc Position: +46.13000-060.61000", "longitude", -60.61),
        ("Loc Position: 46.13, -60.61", "longitude", -60.61),
        ("Anabat|Battery voltage: 5.71", "battery_v", 5.71),
        ("Anabat|Battery voltage: 5.0", "battery_v", 5),
        ("OAD|Battery Voltage: 5.0", "battery_v", None),
        ("OAD|Battery Voltage: 2.4", "battery_v", None),
    ],
)
def test_other_makers_guano(line, field, value):
    assert getattr(read_metadata(line, ""), field) == value


def test_a_tail_of_zeros_takes_no_memory(tmp_path):
    soundfile.write(path := tmp_path / "a.mp3", noise(10), RATE_HZ)
    with path.open("ab") as file:
        file.truncate(100_000_000)
    tracemalloc.start()
    frames, peak_bytes = len(read(path)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == pytest.approx(10 * RATE_HZ, abs=2_000) and peak_bytes < 20_000_000
