import itertools
import json
import os
import random
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import guano
import numpy as np
import pytest
import soundfile

from aru.audio.files import open_file
from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.errors import AruError
from aru.pipeline.loop import Detector, Scored
from tests.testbed.loudness import Loudness, pcm16, source_of, tones
from tests.testbed.outputs import clips_in, query, rows, spans

SOUND = pcm16(tones(10, [(5.1, 5.2)]))
DAWN = datetime(2024, 5, 1, 4, 59, 58, tzinfo=UTC)


def write(out, *sources, model=None, threshold=None, **options):
    with open_run(Detector(model or Loudness(), threshold), RunSettings(out, **options)) as run:
        for source in sources:
            list(run.process_stream(source))
    return rows(out)


def abandon(out, source, **options):
    """Stop with six seconds in the open clip, as a crash would."""
    with open_run(Detector(Loudness(), 0), RunSettings(out, is_live=True, **options)) as run:
        events = run.process_stream(source)
        next(event for event in events if isinstance(event, Scored) and event.window.start_s == 7)
        events.close()


def assert_clips_are_the_source(out, path, **options):
    with open_file(path) as source:
        table = write(out, source, **options)
    original, rate_hz = soundfile.read(path)
    assert table
    for row, (start_s, end_s) in zip(table, spans(table), strict=True):
        clip, clip_rate_hz = soundfile.read(out / row["clip"])
        assert clip_rate_hz == rate_hz
        np.testing.assert_array_equal(clip, original[round(start_s * rate_hz) : round(end_s * rate_hz)])
    return soundfile.info(out / table[0]["clip"])


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate_hz", "channels"),
    [
        ("wav", "PCM_U8", 11_025, 1),
        ("wav", "PCM_16", 384_000, 1),
        ("wav", "PCM_24", 11_025, 3),
        ("wav", "PCM_32", 8_000, 2),
        ("wav", "FLOAT", 44_100, 2),
        ("wav", "DOUBLE", 16_000, 1),
        ("flac", "PCM_24", 22_050, 2),
        ("aiff", "PCM_16", 32_000, 2),
    ],
)
def test_clips_are_the_sources_own_samples(tmp_path, suffix, subtype, rate_hz, channels):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, tones(8.01, [(2.1, 2.2), (7.9, 8)], rate_hz, channels), rate_hz, subtype)
    assert assert_clips_are_the_source(tmp_path / "out", path).subtype == subtype


def test_floats_past_full_scale_and_not_numbers_are_kept_as_they_are(tmp_path):
    sound = tones(2, [(1, 2)])
    sound[:4, 0] = np.nan, np.inf, 1e300, -7
    soundfile.write(tmp_path / "a.wav", sound, 16_000, "DOUBLE")
    assert_clips_are_the_source(tmp_path / "out", tmp_path / "a.wav")


def test_real_recorders_files_are_kept_exactly(tmp_path, data):
    paths = [path for path in (data / "formats").iterdir() if path.suffix.lower() == ".wav"]
    # This one is time-compressed, so its samples are not those in the file.
    paths.remove(data / "formats/AudiomothNoBatCalls.WAV")
    assert paths
    for path in paths:
        clip = assert_clips_are_the_source(tmp_path / path.name, path, threshold=0)
        assert (clip.subtype, clip.frames) == (soundfile.info(path).subtype, soundfile.info(path).frames)


def test_a_long_chorus_loses_no_sample_between_clips(tmp_path):
    chorus = pcm16(tones(121, [(0, 121)], 11_025))
    clips = [tmp_path / row["clip"] for row in write(tmp_path, source_of(chorus, 11_025, start=DAWN))]
    parts = [soundfile.read(clip, dtype="int16", always_2d=True)[0] for clip in clips]
    assert [len(part) / 11_025 for part in parts] == [60, 60, 1]
    assert np.array_equal(np.concatenate(parts), chorus)


@pytest.mark.parametrize(
    ("start", "timestamp"),
    [
        (DAWN, "2024-05-01T05:00:01.500+00:00"),
        (DAWN.replace(tzinfo=None), "2024-05-01T05:00:01.500"),
        (None, ""),
    ],
)
def test_the_row_and_the_guano_agree_and_invent_no_time(tmp_path, start, timestamp):
    [row] = write(tmp_path, source_of(SOUND, name="card/é.wav", start=start))
    assert list(row)[:7] == ["file", "start_s", "end_s", "timestamp", "label", "score", "clip"]
    assert list(row.values())[:5] == ["card/é.wav", "3.5", "7.0", timestamp, "bird"]
    expected = datetime.fromisoformat(timestamp) if timestamp else None
    metadata = guano.GuanoFile(str(tmp_path / row["clip"]), strict=True)
    assert metadata.get("Timestamp") == expected
    assert (metadata["Length"], metadata["Original Filename"]) == (3.5, "é.wav")
    assert [metadata["ARU", key] for key in ("Score", "Model", "Threshold")] == [
        row["score"],
        "loudness",
        "0.25",
    ]
    with open_file(tmp_path / row["clip"]) as clip:
        assert clip.start == expected


def test_an_unfinished_clip_plays(tmp_path):
    abandon(tmp_path, source_of(SOUND, start=DAWN))
    [part] = tmp_path.rglob("*.wav.part")
    with open_file(part) as source:
        assert source.start == DAWN
        assert np.array_equal(np.concatenate(list(source.blocks)), SOUND[:96_000])


def test_the_next_run_gives_an_unfinished_clip_the_row_that_it_would_have_had(tmp_path):
    options = {"recorder": "=oak", "site": "Wytham, é"}
    [whole] = write(tmp_path / "whole", source_of(SOUND[:96_000], start=DAWN), threshold=0, **options)
    abandon(tmp_path / "cut", source_of(SOUND, start=DAWN), **options)
    [part] = tmp_path.rglob("*.wav.part")
    with part.open("ab") as file:
        file.write(b"\1")
    [recovered] = write(tmp_path / "cut")
    assert recovered | {"id": "", "recording_id": ""} == whole | {"id": "", "recording_id": ""}
    assert soundfile.info(tmp_path / "cut" / whole["clip"]).frames == 96_000
    assert not part.exists()


@pytest.mark.parametrize(("size", "left"), [(0, []), (30, []), (50_000, ["a.wav.part"])])
def test_an_unfinished_clip_with_no_header_jams_nothing(tmp_path, size, left):
    write(tmp_path)
    (tmp_path / "clips/day").mkdir(parents=True)
    (tmp_path / "clips/day/a.wav.part").write_bytes(bytes(size))
    assert write(tmp_path) == []
    assert [path.name for path in tmp_path.glob("set-aside/*/*")] == left and not clips_in(tmp_path)


@pytest.mark.parametrize(("subtype", "suffix"), [("PCM_U8", ".flac"), ("PCM_24", ".flac"), ("FLOAT", ".wav")])
def test_flac_is_exact_and_keeps_its_time_or_is_not_used(tmp_path, subtype, suffix):
    path = tmp_path / "SM4_20240501_045958.wav"
    soundfile.write(path, tones(8.01, [(7.1, 8)], 11_025, 3), 11_025, subtype)
    clip = Path(assert_clips_are_the_source(tmp_path / "out", path, clips="flac").name)
    assert list((tmp_path / "out").glob("clips/*/*/*")) == [clip] and clip.suffix == suffix
    with open_file(clip) as source:
        assert source.start.isoformat(timespec="milliseconds") == rows(tmp_path / "out")[0]["timestamp"]


def test_an_audit_keeps_its_share_of_the_rest_marked_and_changes_no_detection(tmp_path):
    random.seed(0)
    sound = pcm16(tones(600, [(start_s, start_s + 1) for start_s in range(3, 600, 37)]))
    plain = write(tmp_path / "plain", source_of(sound))
    table = write(tmp_path, source_of(sound), audit_share=0.3)
    audit = [row for row in table if row["label"] == "audit"]
    assert spans([row for row in table if row not in audit]) == spans(plain)
    assert all(end_s <= start_s for (_, end_s), (start_s, _) in itertools.pairwise(spans(table)))
    audit_s, flagged_s = (np.diff(spans(each)).sum() for each in (audit, plain))
    assert 0.2 < audit_s / (600 - flagged_s) < 0.4
    for row, (start_s, end_s) in zip(audit, spans(audit), strict=True):
        clip = soundfile.read(tmp_path / row["clip"], dtype="int16", always_2d=True)[0]
        assert np.array_equal(clip, sound[round(start_s * 16_000) : round(end_s * 16_000)])
        assert row["clip"].endswith("_audit.wav") and float(row["score"]) < 0.25


def test_each_run_records_its_settings_version_and_model(tmp_path):
    write(tmp_path)
    [row] = write(tmp_path, source_of(SOUND), threshold=0.3, site="Wytham")
    record = json.loads((tmp_path / "runs/00002.json").read_text())
    assert (row["run"], record["threshold"], record["site"]) == ("2", 0.3, "Wytham")
    assert (record["aru_version"], record["model_sha256"]) == (version("aru"), Loudness().file.sha256())


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("=1+1.wav", "./=1+1.wav"),
        ('a,"b": c?.wav', 'a,"b": c?.wav'),
        ("a\nTimestamp: 2020-01-01T00:00:00\r\t.wav", r"a\nTimestamp: 2020-01-01T00:00:00\r\t.wav"),
        (os.fsdecode(b"caf\xe9.wav"), r"caf\udce9.wav"),
        ("鳥" * 80 + ".wav", "鳥" * 80 + ".wav"),
    ],
    ids=["formula", "quotes", "lines", "undecodable", "long"],
)
def test_names_and_labels_stay_text(tmp_path, name, written):
    out, scores = tmp_path / "out", tmp_path / "scores.csv"
    [row] = write(out, source_of(SOUND, name=name), model=Loudness("@owl"), scores=scores)
    assert (row["file"], row["label"], rows(scores)[0]["file"]) == (written, "'@owl", written)
    assert re.fullmatch(r"[\w+./-]+", row["clip"])
    metadata = guano.GuanoFile(str(out / row["clip"]))
    assert metadata["Original Filename"] == written.removeprefix("./")
    assert "Timestamp" not in metadata


def test_the_same_name_twice_and_a_rerun_overwrite_nothing(tmp_path, caplog):
    caplog.set_level("INFO")
    first = write(tmp_path, source_of(SOUND, name="a/x.wav"), source_of(-SOUND, name="b/x.wav"))
    before = {row["clip"]: (tmp_path / row["clip"]).read_bytes() for row in first}
    table = write(tmp_path, source_of(SOUND, name="a/x.wav"), threshold=0.3)
    assert table[:2] == first and table[2]["threshold"] == "0.3"
    assert len({row["clip"] for row in table}) == 3
    assert all((tmp_path / clip).read_bytes() == content for clip, content in before.items())
    assert "earlier results" in caplog.text and "threshold 0.25" in caplog.text


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"detections.csv": "mine"}, "did not make"),
        ({"aru.json": '{"format_version": 4}'}, "newer"),
        ({"aru.json": "[]"}, "did not make"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(AruError, match=cause):
        write(tmp_path, source_of(SOUND))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("content", [b"", b'{"form', bytes(22)])
def test_a_manifest_that_a_power_cut_tore_is_written_again(tmp_path, content):
    (tmp_path / "aru.json").write_bytes(content)
    assert write(tmp_path, source_of(SOUND))
    assert json.loads((tmp_path / "aru.json").read_text()) == {"format_version": 3}


def test_without_clips_both_tables_are_still_written(tmp_path):
    [row] = write(tmp_path, source_of(SOUND), clips="none", scores=tmp_path / "new/scores.csv")
    assert row["clip"] == "" and not list(tmp_path.rglob("*.wav*"))
    windows = rows(tmp_path / "new/scores.csv")
    assert list(windows[0]) == ["file", "start_s", "end_s", "score", "flagged"]
    assert spans(windows) == [(index / 2, index / 2 + 1) for index in range(19)]
    assert [window["start_s"] for window in windows if window["flagged"] == "1"] == ["4.5", "5.0"]


def test_the_ledger_keeps_every_windows_score_exactly_enough_for_any_threshold_of_two_decimals(tmp_path):
    sound = np.repeat(np.random.default_rng(0).integers(0, 2**15, 260), 8_000).astype(np.int16)[:, None]
    # One fixed value would be dead air.
    sound[1::2] = 0
    write(tmp_path, source_of(sound, start=DAWN), clips="none")
    chunks = query(tmp_path, "SELECT start_s, timestamp, steps FROM scores ORDER BY start_s")
    assert [(start_s, time[11:19]) for start_s, time, _ in chunks][:2] == [(0, "04:59:58"), (60, "05:00:58")]
    steps = np.frombuffer(b"".join(steps for _, _, steps in chunks), np.uint8)
    peaks = np.maximum(sound[:-8_000:8_000, 0], sound[8_000::8_000, 0]) / 2**15
    for hundredths in range(101):
        assert np.array_equal(steps >= 2 * hundredths, peaks >= hundredths / 100)


def test_a_rate_too_low_for_the_model_is_noticed_once(tmp_path, caplog):
    write(tmp_path, source_of(SOUND, 8_000), source_of(SOUND, 8_000), source_of(SOUND, 16_000))
    [notice] = caplog.messages
    assert "nothing above 4000 Hz" in notice
