"""Files through a run that can be stopped, killed and repeated."""

import itertools
import math
import os
import re
import shutil
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.errors import AruError
from aru.output import checkpoint, disk
from aru.output.tables import Table
from aru.pipeline.batch import Batch
from aru.pipeline.loop import Detector
from aru.pipeline.run import RunSettings, open_run
from tests.loudness import Loudness, Targets, pcm16, tones
from tests.results import outcome, rows, spans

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
def test_a_stopped_run_ends_as_if_it_had_never_stopped(stops):
    for stop_after in stops:
        run(stop_after=stop_after, scores=Path("scores.csv"))
        assert rows(Path("out")) and not Path("scores.csv").exists()
    run(scores=Path("scores.csv"))
    assert outcome("out") == fresh(scores=Path("fresh.csv"))
    assert Path("scores.csv").read_text() == Path("fresh.csv").read_text()


class Killed(BaseException):
    pass


def test_a_kill_at_any_write_is_mended_by_the_next_run(monkeypatch):
    expected = fresh()
    steps_left = [-1]

    def mortal(step):
        def stepped(*arguments, **options):
            steps_left[0] -= 1
            if steps_left[0] == 0:
                raise Killed
            return step(*arguments, **options)

        return stepped

    for owner, name in (Table, "add"), (Path, "rename"), (Path, "replace"), (Path, "unlink"):
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))
    # The killed run has an earlier try to replace, and a new file to add.
    run("begun", stop_after=1)
    for steps in itertools.count(1):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("begun", "out")
        steps_left[0] = steps
        try:
            run()
            break
        except Killed:
            run()
            assert outcome("out") == expected, steps
    assert steps > 50


def cut_off_after(files):
    with pytest.raises(Killed), open_run(Detector(Targets()), RunSettings(Path("out"))) as opened:
        for staged in Batch(opened, PATHS, lambda: False).process():
            if staged.job.index + 1 == files:
                raise Killed


@pytest.mark.parametrize("lost", ["clips/*/*", "detections.csv", "calls.csv", "recordings.csv"])
def test_what_a_power_cut_kept_from_the_disk_is_scored_again(lost):
    def listed(out):
        table = rows(out)
        clips = [soundfile.read(out / row["clip"])[0].tobytes() for row in table]
        return spans(table), clips, spans(rows(out / "calls.csv")), outcome(out)["recordings.csv"]

    cut_off_after(2)
    for path in Path("out").glob(lost):
        os.truncate(path, 0)
    run()
    run("fresh")
    assert listed(Path("out")) == listed(Path("fresh"))


def test_what_reached_the_disk_is_not_scored_again(monkeypatch):
    listed_at_sync = []
    monkeypatch.setattr(checkpoint, "INTERVAL_S", 0)
    monkeypatch.setattr(
        disk, "sync_drive", lambda out: listed_at_sync.append(len(rows(out / "recordings.csv")))
    )
    cut_off_after(1)
    assert listed_at_sync == [1]
    monkeypatch.setattr(checkpoint, "INTERVAL_S", math.inf)
    assert [staged.job.path for staged in run()] == PATHS[1:]
    assert listed_at_sync == [1, 2]


def test_another_card_at_the_same_path_is_added():
    run()
    before = outcome("out")
    status = PATHS[0].stat()
    other = SOUND.copy()
    other[200_000:200_010] = 30_000
    soundfile.write(PATHS[0], other, 16_000)
    os.utime(PATHS[0], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert len(run()) == 1 and not run()
    after = outcome("out")
    assert after["detections.csv"][:4] == before["detections.csv"] and len(after["detections.csv"]) == 7
    assert all(after[name] == before[name] for name in before if name.startswith("clips"))


def test_a_card_that_is_mounted_elsewhere_is_known_even_with_another_in_its_place():
    run()
    Path("card").rename("card1")
    assert not run(paths=sorted(Path("card1").iterdir()))
    Path("card").mkdir()
    soundfile.write(PATHS[0], SOUND[::-1], 16_000)
    assert not run(paths=sorted(Path("card1").iterdir()))


def test_a_copy_of_a_card_is_added_with_a_notice(caplog):
    run()
    assert not caplog.text
    shutil.copytree("card", "copy")
    assert len(run(paths=sorted(Path("copy").iterdir()))) == 2
    assert re.search("listed twice.*: 2", caplog.text)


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
    zone = timezone(timedelta(hours=2))
    run()
    run(zone=zone)
    assert not run() and not run(zone=zone)
    assert outcome("out") == fresh(zone=zone)
    assert rows(Path("out"))[0]["timestamp"] == "2024-05-01T05:00:00.000+02:00"


@pytest.mark.parametrize(
    ("detector", "cause"),
    [
        (Detector(Targets(), 0.3), "threshold 0.25"),
        (Detector(Targets(), channel=2), "channel 1"),
        (Detector(Loudness("owl")), "another model"),
    ],
)
def test_other_settings_are_refused(detector, cause):
    run(paths=PATHS[:1])
    before = outcome("out")
    with pytest.raises(AruError, match=cause):
        run(detector=detector)
    assert outcome("out") == before
