"""Compressed files that are whole, cut, joined or holed, against the system's own ffmpeg program."""

import struct
import subprocess
from functools import cache

import numpy as np
import pytest
import soundfile
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from aru.audio.files import open_file
from aru.batch.batch import Batch
from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.errors import AruError
from aru.pipeline.loop import Detector
from tests.audio.test_files import read
from tests.testbed.loudness import Loudness, tones
from tests.testbed.needs import need_program
from tests.testbed.outputs import query

RATE_HZ = 16_000
LENGTH_S = 12
SOUND = tones(LENGTH_S, [(1, 1.2), (9.1, 9.2)])
ENCODERS = {
    "vbr.mp3": "-q:a 4 -write_xing 0",
    "cbr.mp3": "-b:a 64k",
    "a.ogg": "",
    "a.opus": "",
    "a.flac": "",
    "a.m4a": "-movflags faststart",
    "a.wv": "",
    "a.wav": "",
}


def ffmpeg(*arguments, given=b""):
    need_program("ffmpeg", "ffmpeg")
    return subprocess.run(["ffmpeg", "-v", "quiet", *arguments], input=given, capture_output=True).stdout


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded")
    soundfile.write(folder / "source.wav", SOUND, RATE_HZ)
    outputs = ([*options.split(), folder / name] for name, options in ENCODERS.items())
    ffmpeg("-i", folder / "source.wav", *(word for output in outputs for word in output))
    return cache(lambda name: (folder / name).read_bytes())


@cache
def reference_s(content):
    return len(ffmpeg("-i", "-", "-ar", "8000", "-f", "u8", "-", given=content)) / 8_000


def holed(content, start, size_bytes):
    return (content[:start] + bytes(size_bytes) + content[start + size_bytes :])[: len(content)]


def call_times_s(samples, rate_hz):
    loud = np.flatnonzero(np.abs(samples[:, 0]) > np.abs(samples).max() / 2)
    return loud[np.diff(loud, prepend=-rate_hz) > rate_hz / 2] / rate_hz


@pytest.mark.parametrize("name", ENCODERS)
def test_a_whole_file_is_read_to_its_end_with_no_notice(tmp_path, encoded, caplog, name):
    (path := tmp_path / name).write_bytes(encoded(name))
    with open_file(path) as source:
        assert sum(map(len, source.blocks)) / source.format.rate_hz == pytest.approx(LENGTH_S, abs=0.1)
        assert not source.gaps and not caplog.text


@pytest.mark.parametrize("name", ["vbr.mp3", "cbr.mp3", "a.ogg", "a.opus", "a.flac"])
def test_joined_files_are_read_whole(tmp_path, encoded, caplog, name):
    (path := tmp_path / name).write_bytes(encoded(name) * 2)
    with open_file(path) as source:
        assert sum(map(len, source.blocks)) / source.format.rate_hz == pytest.approx(2 * LENGTH_S, abs=0.2)
    assert not caplog.text


@pytest.mark.parametrize("first", ENCODERS)
def test_a_file_of_another_kind_that_is_joined_on_is_never_passed_over(tmp_path, encoded, first):
    for second in (name for name in ENCODERS if name[-4:] != first[-4:]):
        (path := tmp_path / first).write_bytes(encoded(first) + encoded(second))
        with pytest.raises(AruError, match="the rest was not scored"):
            read(path)


@pytest.mark.parametrize("name", ["cbr.mp3", "a.wv"])
def test_a_large_tag_at_the_end_is_no_audio(tmp_path, encoded, caplog, name):
    picture = np.random.default_rng(0).bytes(200_000)
    tag = b"APETAGEX" + struct.pack("<4I8x", 2_000, len(picture) + 32, 0, 0xA000_0000)
    content = encoded(name).partition(b"APETAGEX")[0]
    (path := tmp_path / name).write_bytes(content + tag + picture + tag[:23] + b"\x80" + tag[24:])
    assert len(read(path)) / RATE_HZ == pytest.approx(LENGTH_S, abs=0.2) and not caplog.text


@pytest.mark.parametrize("share", [0.5, 2])
def test_a_flac_is_read_whole_whatever_length_it_states(tmp_path, encoded, share):
    content = encoded("a.flac")
    (path := tmp_path / "a.flac").write_bytes(
        content[:22] + int(len(SOUND) * share).to_bytes(4) + content[26:]
    )
    assert len(read(path)) == len(SOUND)


@pytest.mark.parametrize(
    ("name", "is_cut"),
    [*((name, False) for name in ENCODERS if name != "a.wav"), ("a.flac", True), ("cbr.mp3", True)],
)
def test_audio_after_a_hole_keeps_its_true_time(tmp_path, encoded, caplog, name, is_cut):
    content = encoded(name)
    (path := tmp_path / name).write_bytes(content)
    with open_file(path) as source:
        true_s = call_times_s(np.concatenate(list(source.blocks)), source.format.rate_hz)
    path.write_bytes(holed(content, len(content) * 9 // 20, 4_096)[: -300 if is_cut else None])
    with open_file(path) as source:
        found_s = call_times_s(np.concatenate(list(source.blocks)), source.format.rate_hz)
    # Only here is the length of the hole an estimate.
    assert found_s == pytest.approx(true_s, abs=0.1 if name == "vbr.mp3" else 1e-3) and len(true_s) == 2
    assert f"{name} is damaged from" in caplog.text and [gap.kind for gap in source.gaps] == ["lost"]


def test_holes_past_the_limit_are_refused(tmp_path, encoded, monkeypatch):
    monkeypatch.setattr("aru.audio.decoded.MAX_LOST_HOURS", 1 / 3_600)
    (path := tmp_path / "a.flac").write_bytes(holed(encoded("a.flac"), 50_000, 100_000))
    with pytest.raises(AruError, match="more than the limit"):
        read(path)


@settings(max_examples=40, phases=[Phase.generate])
@given(
    names=st.sampled_from(list(ENCODERS)).flatmap(
        lambda name: st.lists(st.sampled_from([name] * 20 + list(ENCODERS)), max_size=1).map([name].__add__)
    ),
    hole=st.none() | st.tuples(st.integers(0, 70), st.sampled_from([512, 4_096, 16_384])),
    kept_percent=st.just(100) | st.integers(1, 99),
)
def test_every_second_is_accounted_for_or_the_file_is_named(
    tmp_path_factory, encoded, names, hole, kept_percent
):
    """The reference decodes the parts one by one and with no hole, since it would close a hole up."""
    folder = tmp_path_factory.mktemp("card")
    *whole, last = map(encoded, names)
    parts = [*whole, last[: len(last) * kept_percent // 100]]
    true_s = sum(map(reference_s, parts))
    content = b"".join(parts)
    # A hole at the very end is a cut, and one over a join hides where the second file's times begin.
    if hole and (start := len(parts[0]) * hole[0] // 100) + hole[1] < len(parts[0]) - 20_000:
        content = holed(content, start, hole[1])
    (path := folder / names[0]).write_bytes(content)

    with open_run(Detector(Loudness()), RunSettings(folder / "out", clips="none")) as run:
        [staged] = Batch(run, [path], lambda: False).process()
    if staged.error:
        assert str(path) in str(staged.error) and content != encoded(names[0])
        assert not query(folder / "out", "SELECT 1 FROM recordings WHERE complete")
        return
    totals = run.totals
    # A cut costs the packet that it falls in, and decoders keep different amounts of padding.
    assert totals.heard_s + totals.lost_s + totals.skipped_s == pytest.approx(true_s, abs=0.35)
    [(duration_s, lost_s, windows)] = query(
        folder / "out",
        "SELECT duration_s, lost_s, length(steps) FROM recordings JOIN scores USING (recording)",
    )
    [(listed_s,)] = query(folder / "out", "SELECT total(end_s - start_s) FROM intervals WHERE kind = 'lost'")
    assert (duration_s, lost_s, listed_s) == pytest.approx((totals.duration_s, totals.lost_s, totals.lost_s))
    assert windows == max(1, np.ceil(duration_s * 2) - 1)
