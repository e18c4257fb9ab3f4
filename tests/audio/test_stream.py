import io
import struct
import tempfile
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from aru.audio.samples import to_floats
from aru.audio.stream import open_stream
from aru.errors import AruError
from tests.testbed.loudness import pcm16, tones
from tests.testbed.outputs import wait_until

SOUND = pcm16(tones(5, [(1, 2)], channels=3))


def wav(samples=SOUND, subtype="PCM_16", container="WAV"):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, 16_000, subtype, format=container)
    return buffer.getvalue()


def read(content):
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        with open_stream(file.fileno()) as source:
            return np.concatenate(list(source.blocks))


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_layout_reads_as_libsndfile_reads_it(container, subtype):
    content = wav(tones(5, [(1, 2)], channels=3), subtype, container)
    expected, _ = soundfile.read(io.BytesIO(content), dtype="float32")
    assert np.array_equal(to_floats(read(content)), expected)


@pytest.mark.parametrize("size", [0, 0x7FFF_EFFC, 0x7FFF_F000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF])
def test_a_stream_of_unknown_length_is_read_to_its_end(size, caplog):
    content = wav()
    assert np.array_equal(read(content[:40] + struct.pack("<I", size) + content[44:] + b"\1"), SOUND)
    assert not caplog.text


def test_tags_after_the_audio_are_not_audio():
    assert np.array_equal(read(wav() + b"LIST" + struct.pack("<I", 9_000) + b"x" * 9_000), SOUND)


def test_a_stream_that_ends_early_gives_what_it_has(caplog):
    assert np.array_equal(read(wav()[: 44 + 6 * 1_000 + 2]), SOUND[:1_000])
    assert "ended early" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "WAV header"),
        (wav()[:30], "incomplete"),
        (wav()[:44], "no audio"),
        (wav(subtype="ULAW"), "not packed PCM"),
        (wav() + wav(), "goes on past"),
    ],
    ids=["empty", "half a header", "header only", "u-law", "two files"],
)
def test_a_bad_stream_is_explained(content, cause):
    with pytest.raises(AruError, match=cause):
        read(content)


def test_leaving_a_stream_early_ends_its_reader(tmp_path):
    before = set(threading.enumerate())
    with (tmp_path / "long.wav").open("w+b") as file:
        file.write(wav())
        file.truncate(2**27)
        file.seek(0)
        with open_stream(file.fileno()):
            [reader] = set(threading.enumerate()) - before
    wait_until(lambda: not reader.is_alive())


@settings(max_examples=200)
@given(st.dictionaries(st.integers(12, 43), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_raises_nothing_else(damage):
    content = bytearray(wav(SOUND[:100]))
    for at, value in damage.items():
        content[at] = value
    with suppress(AruError):
        assert read(content).size
