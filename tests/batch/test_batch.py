"""Files through a run that can be stopped, killed and repeated."""

import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.audio.files import open_file
from aru.batch import batch
from aru.batch.batch import Batch
from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.errors import AruError
from aru.pipeline.loop import Detector
from tests.testbed.loudness import Loudness, Targets, pcm16, tones
from tests.testbed.outputs import clips_in, outcome, query, rows

SOUND = pcm16(tones(14, [(1, 1.2), (6, 9)], channels=2))
PATHS = [Path("card/20240501_050000.wav"), Path("card/20240501_060000.wav")]


@pytest.fixture(autouse=True)
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("card").mkdir()
    for path in PATHS:
        soundfile.write(path, SOUND, 16_000)


def run(out="out", paths=PATHS, stop_after=None, detector=None, **settings):
    """Gives what was staged. `stop_after` counts how often the run may ask whether to stop."""
    asked = itertools.count()
    with open_run(detector or Detector(Targets()), RunSettings(Path(out), **settings)) as opened:
        return list(
            Batch(opened, paths, lambda: stop_after is not None and next(asked) >= stop_after).process()
        )


def fresh(**options):
    shutil.rmtree("fresh", ignore_errors=True)
    run("fresh", **options)
    return outcome("fresh")


def test_each_file_gets_a_row_and_a_rerun_scores_nothing():
    run()
    first = rows(Path("out/recordings.csv"))[0]
    assert list(first.items())[:6] == [
        *[("file", str(PATHS[0])), ("timestamp", "2024-05-01T05:00:00.000"), ("duration_s", "14.0")],
        *[("kept_s", "9.0"), ("size_bytes", str(PATHS[0].stat().st_size)), ("kept_bytes", "576000")],
    ]
    assert not run() and not run(paths=[path.resolve() for path in PATHS]) and not run(clips="none")
    assert outcome("out") == fresh()


@pytest.mark.parametrize("stops", [[0], [1], [4], [5], [7], [2, 0], [0, 2]])
def test_a_stopped_run_ends_as_if_it_had_never_stopped(stops, monkeypatch):
    monkeypatch.setattr("aru.audio.samples._BLOCK_S", 4)
    for stop_after in stops:
        run(stop_after=stop_after, scores=Path("scores.csv"))
        assert rows(Path("out")) and not Path("scores.csv").exists()
    run(scores=Path("scores.csv"))
    assert outcome("out") == fresh(scores=Path("fresh.csv"))
    assert Path("scores.csv").read_text() == Path("fresh.csv").read_text()


class Killed(BaseException):
    pass


@pytest.mark.parametrize(("commit_s", "left"), [(0, PATHS[1:]), (60, PATHS)])
def test_what_was_committed_before_a_kill_is_not_scored_again(monkeypatch, commit_s, left):
    monkeypatch.setattr(batch, "COMMIT_S", commit_s)
    with pytest.raises(Killed), open_run(Detector(Targets()), RunSettings(Path("out"))) as opened:
        for _ in Batch(opened, PATHS, lambda: False).process():
            raise Killed
    assert sorted(row["clip"] for row in rows(Path("out"))) == clips_in("out")
    assert [staged.job.path for staged in run()] == left
    assert outcome("out") == fresh()


def test_the_smallest_change_at_the_same_path_is_scored_and_no_clip_is_lost():
    run()
    before = outcome("out")
    status = PATHS[0].stat()
    other = SOUND.copy()
    other[200_000:200_010] = 30_000
    soundfile.write(PATHS[0], other, 16_000)
    os.utime(PATHS[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert len(run()) == 1 and not run()
    after = outcome("out")
    kept, earlier = ([row["clip"] for row in tables["detections.csv"]] for tables in (after, before))
    assert kept[:4] == earlier and len(kept) == 7
    assert all(after[name] == before[name] for name in before if name.startswith("clips"))


@pytest.mark.parametrize("change", ["copy", "move", "touch", "rename"])
def test_a_card_counts_once_whatever_was_done_to_it(change):
    run()
    before = outcome("out")
    if change == "touch":
        for path in PATHS:
            path.chmod(0o400)
            os.utime(path, (0, 0))
    else:
        (shutil.move if change == "move" else shutil.copytree)("card", "other")
    if change == "rename":
        for path in list(Path("other").iterdir()):
            path.rename(path.with_stem(f"{path.stem} (1)"))
    paths = sorted(Path().glob("[co][at][rh]*/*.wav"))
    assert not any(staged.found.detections for staged in run(paths=paths))
    assert outcome("out") == before and not run(paths=paths)


def test_a_card_and_its_copy_count_once_in_one_run_and_have_the_same_ids_in_two_folders():
    shutil.copytree("card", "copy")
    copies = sorted(Path("copy").iterdir())
    run(paths=PATHS + copies)
    assert outcome("out") == fresh()
    run("other", paths=copies[::-1])
    assert sorted(row["id"] for row in rows(Path("other"))) == sorted(row["id"] for row in rows(Path("out")))


def test_dead_microphones_give_the_same_audio_and_are_still_different_recordings():
    paths = [Path(f"card/{name}_20240501_0{hour}0000.wav") for name in "AB" for hour in (1, 2)]
    for path in paths:
        soundfile.write(path, np.zeros(16_000), 16_000)
    run(paths=paths)
    assert [row["recorder"] for row in rows(Path("out/recordings.csv"))] == list("AABB")


def test_deleted_clips_are_made_again_or_named(caplog):
    run()
    expected = outcome("out")
    shutil.rmtree("out/clips")
    run(paths=PATHS[:1])
    assert "listed but not there: 2, such as clips/card/2024-05-01/20240501_06" in caplog.text
    run()
    assert outcome("out") == expected


def test_a_clip_that_was_deleted_by_hand_is_named_and_does_not_come_back(caplog):
    run()
    Path("out", clips_in("out")[0]).unlink()
    assert not run() and len(clips_in("out")) == 3 and "listed but not there: 1" in caplog.text


def test_a_new_clip_never_takes_the_name_of_one_that_was_moved_away():
    run(paths=PATHS[:1])
    shutil.rmtree("out/clips")
    soundfile.write(PATHS[0], -SOUND, 16_000)
    run(paths=PATHS[:1])
    assert len({row["clip"] for row in rows(Path("out"))}) == 4


def test_an_audit_asked_for_later_is_added_and_no_id_changes():
    def ids(label):
        return [row["id"] for row in rows(Path("out")) if (row["label"] == "audit") == (label == "audit")]

    run()
    birds = ids("bird")
    run(audit_share=1)
    audits = ids("audit")
    assert audits and ids("bird") == birds and not run(audit_share=0.5) and not run()
    shutil.rmtree("out/clips")
    run()
    assert ids("audit") == audits and query("out", "SELECT audit_share FROM recordings") == [(1,), (1,)]


def test_a_recording_that_was_scored_again_leaves_none_of_its_old_rows():
    run(stop_after=1)
    run()
    for table in "scores", "files":
        assert query("out", f"SELECT count(*) FROM {table}") == [(2,)]


def test_a_file_that_grew_replaces_its_results():
    run()
    soundfile.write(PATHS[1], np.concatenate([SOUND, SOUND]), 16_000)
    assert len(run()) == 1
    assert outcome("out") == fresh()


@pytest.mark.parametrize("settings", [{"clips": "none"}, {"reserve_mb": 1e12}], ids=["no clips", "full disk"])
def test_a_run_with_clips_follows_one_without(settings):
    run(**settings)
    assert not list(Path("out").rglob("*.wav"))
    run()
    assert outcome("out") == fresh()


def test_a_run_without_clips_never_drops_those_of_an_earlier_one():
    run(stop_after=1)
    before = outcome("out")
    [staged] = run(paths=PATHS[:1], clips="none")
    assert "would drop" in str(staged.error) and outcome("out") == before


def test_scores_are_whole_even_where_the_rest_is_done():
    run(paths=PATHS[:1])
    run(scores=Path("scores.csv"))
    assert outcome("out") == fresh(scores=Path("fresh.csv"))
    assert Path("scores.csv").read_text() == Path("fresh.csv").read_text()


def test_a_zone_given_later_corrects_the_times_and_leaving_it_out_does_not_undo_that():
    zone = "UTC+2"
    run()
    assert all(staged.is_known for staged in run(zone=zone))
    assert not run() and not run(zone=zone)
    fresh(zone=zone)
    assert rows(Path("out")) == rows(Path("fresh"))
    for clip in clips_in("out"):
        with open_file(Path("out", clip)) as source:
            assert source.start.utcoffset().seconds == 7_200
    assert rows(Path("out"))[0]["timestamp"] == "2024-05-01T05:00:00.000+02:00"


@pytest.mark.parametrize(
    ("detector", "cause"),
    [
        (Detector(Targets(), 0.3), "threshold 0.25"),
        (Detector(Targets(), channel=2), "every channel"),
        (Detector(Loudness("owl")), "another model"),
    ],
)
def test_other_settings_are_refused(detector, cause):
    run(paths=PATHS[:1])
    before = outcome("out")
    with pytest.raises(AruError, match=cause):
        run(detector=detector)
    assert outcome("out") == before
