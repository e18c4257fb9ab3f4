"""The recorder on real file systems that fill up, go away and turn read-only."""

import json
import shutil
from contextlib import suppress

import pytest
import soundfile

from aru.config import Config, StorageConfig
from tests.testbed.loudness import tones
from tests.testbed.outputs import clips_in, detect, rows, spans
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record
from tests.testbed.small_disk import small_disk

CALLS_S = range(3, 300, 5)


@pytest.fixture(params=["tmpfs", "exfat"])
def disk(request, tmp_path):
    with small_disk(tmp_path / "card", 5, request.param) as disk:
        yield disk


def run(out, duration_s, cues=(), threshold=None, scores=None, **storage):
    """Each cue is a time and something to do then."""
    clock, waiting, sound_at = SimulatedClock(), list(cues), forest(CALLS_S)

    def now_s():
        while waiting and waiting[0][0] <= clock.elapsed_s:
            waiting.pop(0)[1]()
        return clock.elapsed_s

    clock.now_s = now_s
    config = Config(name="oak:1", threshold=threshold, storage=StorageConfig(str(out), **storage))
    record(config, SimulatedMicrophone(clock, sound_at), duration_s, scores=scores)
    assert not waiting
    table = rows(out)
    assert sorted(row["clip"] for row in table if row["clip"]) == clips_in(out)
    for row, (start_s, end_s) in zip(table, spans(table), strict=True):
        assert not row["clip"] or soundfile.info(out / row["clip"]).duration == pytest.approx(end_s - start_s)
    return table


def events(out):
    return "\n".join(row["message"] for row in rows(out / "events.csv"))


def test_a_full_disk_stops_the_audio_and_not_the_log_and_deletes_nothing(disk):
    out, states = disk.path / "out", []
    table = run(out, 240, [(230, lambda: states.append(json.loads((out / "status.json").read_text())))], 0)
    has_clip = [bool(row["clip"]) for row in table]
    assert has_clip[0] and not has_clip[-1] and has_clip == sorted(has_clip, reverse=True)
    assert sum(end_s - start_s for start_s, end_s in spans(table)) == 240
    assert states[0]["state"] == "full" and events(out).count("nearly full") == 1
    last = rows(out / "effort.csv")[-1]
    assert (last["heard_s"], last["kept_s"], last["fault"]) == ("60.00", "0.00", "full")
    assert 0.2 < float(last["free_mb"]) < 0.6


def test_audio_is_kept_again_once_there_is_room(disk):
    ballast = disk.path / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(disk.path).free - 200_000))
    table = run(disk.path / "out", 20, [(10, ballast.unlink)], clips="flac")
    assert [bool(row["clip"]) for row in table] == [False, False, True, True]


def test_if_told_to_it_deletes_the_oldest_clips_and_keeps_their_rows(disk):
    table = run(disk.path / "out", 300, when_full="delete-oldest")
    has_clip = [bool(row["clip"]) for row in table]
    assert len(table) == len(CALLS_S)
    assert not has_clip[0] and has_clip[-10] and has_clip == sorted(has_clip)
    assert "oldest clips were deleted" in events(disk.path / "out")


def test_nothing_is_deleted_for_a_reserve_that_deleting_cannot_reach(disk):
    before = run(disk.path / "out", 20)
    after = run(disk.path / "out", 10, when_full="delete-oldest", reserve_mb=100)
    assert after[: len(before)] == before and not after[-1]["clip"]


def test_a_disk_that_another_program_fills_gets_one_true_message(disk, caplog):
    ballast = disk.path / "ballast"

    def fill():
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(4_096)):
                pass

    table = run(disk.path / "out", 90, [(11, fill), (70, ballast.unlink)])
    assert caplog.text.count("Cannot write") == 1 and "still logged" not in caplog.text
    assert table[0]["clip"] and table[-1]["timestamp"][11:19] > "04:01:15"


def test_a_drive_that_is_pulled_out_is_waited_for_and_nothing_falls_through(disk, caplog):
    def put_back():
        assert not list(disk.path.iterdir())
        disk.mount()

    out = disk.path / "out"
    table = run(out, 180, [(15, disk.pull_out), (160, put_back)])
    assert len([record for record in caplog.records if record.levelname == "ERROR"]) == 1
    assert "Retrying" in events(out) and table[-1]["timestamp"][11:19] > "04:02:45"
    [minute] = [row for row in rows(out / "effort.csv") if row["timestamp"][11:16] == "04:01"]
    assert (minute["lost_s"], minute["fault"]) == ("60.00", "storage")


def test_when_the_folder_goes_and_returns_a_minute_counts_once_and_the_scores_go_on(tmp_path):
    out, away = tmp_path / "card/out", tmp_path / "away"

    def take_away():
        out.parent.rename(away)
        out.parent.touch()

    def put_back():
        out.parent.unlink()
        away.rename(out.parent)

    run(out, 80, [(60.25, take_away), (70, put_back)], scores=tmp_path / "oak+ash.csv")
    assert rows(tmp_path / "oak+ash.csv") and rows(tmp_path / "oak+ash+1.csv")
    assert [row["timestamp"][11:19] for row in rows(out / "effort.csv")] == ["04:00:00", "04:01:00"]


def test_a_drive_that_is_absent_at_the_start_is_waited_for(disk):
    disk.pull_out()
    assert run(disk.path / "out", 20, [(10, disk.mount)], mount=str(disk.path))
    disk.pull_out()
    assert not list(disk.path.iterdir())


def test_a_read_only_card_gets_one_line_and_a_retry(tmp_path):
    with small_disk(tmp_path / "card", 5) as disk:
        disk.remount("ro")
        done = detect("--mic", "--duration", "3", "--out", disk.path / "out")
        [line] = done.stderr.splitlines()
        assert done.returncode == 1 and "Read-only file system" in line and "Retrying" in line
        assert run(disk.path / "out", 20, [(10, lambda: disk.remount("rw"))])


def test_a_run_over_files_that_runs_out_of_room_says_so_and_fails(tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(40, []), 16_000)
    with small_disk(tmp_path / "card", 1) as disk:
        done = detect(tmp_path / "a.wav", "--threshold", "0", "--out", disk.path)
        assert [bool(row["clip"]) for row in rows(disk.path)] == [True, False]
    assert done.returncode == 1 and "nearly full" in done.stderr and "rows but no audio" in done.stderr


def test_a_flac_that_does_not_fit_leaves_its_audio_as_a_wav(tmp_path):
    with small_disk(tmp_path / "card", 2) as disk:
        table = run(
            disk.path / "out", 68, [(64, lambda: disk.remount("size=8m"))], 0, clips="flac", reserve_mb=0.01
        )
    assert spans(table)[0] == (0, 60) and table[0]["clip"].endswith(".wav")
