import os
import struct
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aru.audio.files import open_file
from aru.audio.finding import find_recordings
from aru.errors import AruError
from tests.testbed.loudness import pcm16, tones

SOUND = pcm16(tones(10, [(1, 2)]))


def read(path):
    with open_file(path) as source:
        return np.concatenate(list(source.blocks))


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "a.wav", SOUND, 16_000)
    return tmp_path / "a.wav"


def patched(content, at, value):
    return content[:at] + struct.pack("<I", value) + content[at + 4 :]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda wav: b"", "is empty"),
        (lambda wav: wav[:44], "holds no audio"),
        (lambda wav: wav[:20], "not audio"),
        (lambda wav: b"a line of text\n" * 9, "not audio"),
        (lambda wav: patched(wav, 24, 1), "1 Hz"),
        (lambda wav: patched(wav, 24, 2_000_000_000), "limits"),
        (lambda wav: patched(patched(wav, 20, 60_000 << 16 | 1), 32, 16 << 16), "limits"),
        (lambda wav: patched(wav[:44], 40, 0) + b"guan\4\0\0\0a: b", "holds no audio"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(wav, damage, cause):
    wav.write_bytes(damage(wav.read_bytes()))
    with pytest.raises(AruError, match=rf"a\.wav.*{cause}"):
        read(wav)


def test_a_file_cut_short_gives_what_it_has(wav, caplog):
    wav.write_bytes(wav.read_bytes()[: 44 + 2 * 50_000 + 1])
    assert np.array_equal(read(wav), SOUND[:50_000])
    assert "cut short" in caplog.text


def test_a_saved_stream_is_read_to_its_end_without_complaint(wav, caplog):
    wav.write_bytes(patched(wav.read_bytes(), 40, 2**31))
    assert np.array_equal(read(wav), SOUND)
    assert not caplog.text


@pytest.mark.parametrize(("claimed_bytes", "frames"), [(0, 160_000), (0, 100), (32_000, 160_000)])
def test_a_header_that_says_too_little_hides_no_audio(wav, caplog, claimed_bytes, frames):
    wav.write_bytes(patched(patched(wav.read_bytes(), 4, 0), 40, claimed_bytes)[: 44 + 2 * frames])
    assert np.array_equal(read(wav), SOUND[:frames])
    assert "longer than its header says" in caplog.text


@pytest.mark.parametrize("claimed_bytes", [0, 2_000])
@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM"])
def test_nor_does_it_hide_coded_audio(wav, caplog, monkeypatch, subtype, claimed_bytes):
    # A temporary copy would hold unmuted speech.
    monkeypatch.setattr("tempfile.tempdir", str(wav.with_name("missing")))
    soundfile.write(wav, SOUND, 16_000, subtype)
    whole, content = read(wav), wav.read_bytes()
    for at in 4, content.index(b"fact") + 8, content.index(b"data") + 4:
        content = patched(content, at, claimed_bytes)
    wav.write_bytes(content)
    assert np.array_equal(read(wav), whole)
    assert "longer than its header says" in caplog.text and wav.read_bytes() == content


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"])
def test_every_form_of_wav_reads_as_libsndfile_reads_it(wav, caplog, container, subtype):
    soundfile.write(wav, tones(4.1001, [(1, 2)], 11_025, 3), 11_025, subtype, format=container)
    samples = read(wav)
    assert np.array_equal(samples, soundfile.read(wav, dtype=samples.dtype.name)[0])
    assert not caplog.text


def test_an_rf64_of_absurd_size_is_refused(wav):
    soundfile.write(wav, SOUND, 16_000, format="RF64")
    wav.write_bytes(patched(wav.read_bytes(), 32, 2**30))
    with pytest.raises(AruError, match="the limit is"):
        read(wav)


@settings(max_examples=400)
@given(
    container=st.sampled_from(["WAV", "WAVEX", "RF64"]),
    changes=st.lists(st.tuples(st.integers(0, 110), st.binary(min_size=1, max_size=4)), max_size=4),
    length=st.none() | st.integers(0, 200),
)
def test_a_mangled_header_gives_audio_or_one_clear_error(tmp_path_factory, container, changes, length):
    path = tmp_path_factory.getbasetemp() / "20240501_050000T.WAV"
    soundfile.write(path, SOUND[:3_000], 16_000, format=container)
    content = bytearray(path.read_bytes())
    for at, new in changes:
        content[at : at + len(new)] = new
    path.write_bytes(content[:length])
    with suppress(AruError):
        assert 0 < read(path).size <= 8 * len(content)


@pytest.fixture
def flac(tmp_path):
    soundfile.write(tmp_path / "a.flac", SOUND, 16_000)
    return tmp_path / "a.flac"


def test_a_flac_cut_short_gives_what_it_has(flac, caplog):
    flac.write_bytes(flac.read_bytes()[: flac.stat().st_size * 7 // 10])
    samples = read(flac)
    assert len(samples) > 0.6 * len(SOUND) and np.array_equal(samples, SOUND[: len(samples)])
    assert "cut short" in caplog.text


def test_a_flac_that_states_no_length_is_read_to_its_end(flac):
    flac.write_bytes(patched(flac.read_bytes(), 22, 0))
    assert np.array_equal(read(flac), SOUND)


def test_mp3_reads_as_another_decoder_reads_it(tmp_path):
    soundfile.write(tmp_path / "a.mp3", SOUND, 16_000)
    whole, _ = soundfile.read(tmp_path / "a.mp3", dtype="float32", always_2d=True)
    np.testing.assert_allclose(read(tmp_path / "a.mp3"), whole, atol=1e-5)


@pytest.mark.parametrize("container", ["FLAC", "AIFF", "CAF", "AU", "W64"])
@pytest.mark.parametrize(("subtype", "channels"), [("PCM_16", 1), ("PCM_24", 2), ("PCM_S8", 8)])
def test_other_lossless_files_read_as_libsndfile_reads_them(tmp_path, caplog, container, subtype, channels):
    subtype = subtype if soundfile.check_format(container, subtype) else "PCM_U8"
    soundfile.write(
        path := tmp_path / "a", tones(1.1, [(0, 1)], 11_025, channels), 11_025, subtype, format=container
    )
    with open_file(path) as source:
        assert subtype.replace("S8", "8").replace("U8", "8") == source.format.encoding.name
    samples = read(path)
    assert np.array_equal(samples, soundfile.read(path, dtype=samples.dtype.name, always_2d=True)[0])
    assert not caplog.text


def test_joined_wavs_are_read_as_one_or_refused(wav):
    soundfile.write(wav, SOUND, 16_000, "PCM_24")
    first, samples = wav.read_bytes(), read(wav)
    wav.write_bytes(first * 3)
    assert np.array_equal(read(wav), np.tile(samples, (3, 1)))
    soundfile.write(wav, SOUND, 8_000)
    wav.write_bytes(first + wav.read_bytes())
    with pytest.raises(AruError, match=r"after 10\.0 s.*another format"):
        read(wav)


@pytest.mark.parametrize("folder", ["songmeter", "audiomoth"])
def test_a_wav_that_lost_its_header_takes_its_neighbours(tmp_path, data, caplog, folder):
    paths = sorted((data / "cards" / folder).iterdir())[:3]
    for path in paths:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    soundfile.write(tmp_path / f"OTHER_20190522_010000{paths[0].suffix}", SOUND, 8_000, format="WAV")
    (damaged := tmp_path / paths[1].name).write_bytes(bytes(44) + paths[1].read_bytes()[44:])
    assert np.array_equal(read(damaged), read(paths[1])) and "lost its header" in caplog.text
    with open_file(damaged) as source, open_file(paths[1]) as whole:
        assert (source.format, source.start, source.metadata) == (whole.format, whole.start, whole.metadata)
    soundfile.write(damaged.with_stem(f"{damaged.stem}_2"), SOUND, 8_000, format="WAV")
    with pytest.raises(AruError, match="not audio"):
        read(damaged)


def test_a_playlist_opens_no_other_file(wav):
    wav.with_name("list.mp3").write_text("ffconcat version 1.0\nfile a.wav\n")
    with pytest.raises(AruError, match="not audio"):
        read(wav.with_name("list.mp3"))


def test_a_named_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    with pytest.raises(AruError, match="standard input"):
        read(tmp_path / "pipe.wav")


def test_finding_takes_each_recording_once_and_nothing_else(tmp_path):
    for name in "b/2.WAV", "b/._2.WAV", "b/CONFIG.TXT", "a/1.flac", ".Trashes/3.wav", "skip/4.wav", "none/x":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    errors = []
    paths = [tmp_path, tmp_path / "b/2.WAV", tmp_path / "none"]
    found = find_recordings(paths, lambda folder: folder.name == "skip", errors.append)
    assert found == [tmp_path / "a/1.flac", tmp_path / "b/2.WAV"]
    assert len(errors) == 1 and "no recordings" in str(errors[0])
