"""Repeating a run over files with another threshold."""

import os
import pty
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.batch import resume, staging
from aru.cli.commands import detect as command
from aru.model.loading import load_model
from aru.pipeline.channels import ChannelStream
from tests.survey.test_species import CSV_HEADER
from tests.testbed.loudness import Talk, Targets, pcm16, say, tones
from tests.testbed.outputs import ARU_DETECT, PATIENCE_S, clips_in, detect, outcome, query, rows, spans

RATE_HZ = 16_000
FIRST, SECOND = Path("card/A_20240501_050000.wav"), Path("card/A_20240501_060000.wav")
LEDGER_ROWS = "SELECT id, kind, start_s, end_s FROM intervals JOIN recordings USING (recording)"


def peaks(length_s, by_time_s):
    """`Talk` and `Targets` score each of these at its height."""
    sound = tones(length_s, [])
    for at_s, height in by_time_s.items():
        sound[round(at_s * RATE_HZ)] = height
    return pcm16(sound)


@pytest.fixture(autouse=True)
def card(aru, monkeypatch):
    monkeypatch.setattr(command, "load_model", lambda _: Talk())
    FIRST.parent.mkdir()
    soundfile.write(FIRST, peaks(20, {3.2: 0.3, 5.2: 0.9, 12.2: 0.4, 17.2: 0.15}), RATE_HZ)
    soundfile.write(SECOND, peaks(10, {2.2: 0.6, 7.2: 0.3}), RATE_HZ)


@pytest.fixture
def run(aru):
    def run(threshold, *options, out="out", path="card"):
        return aru("detect", path, "--out", out, "--threshold", threshold, "--jobs", 1, *options)

    return run


def forbid_scoring(monkeypatch):
    monkeypatch.setattr(ChannelStream, "push", lambda *_: pytest.fail("it scored again"))


def everything(out):
    return {path: path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}


def random_sound(rng):
    """Peaks in any channel, a long song, speech and dead air, at a rate that may need resampling."""
    rate_hz, channels = int(rng.choice([RATE_HZ, 11_025])), int(rng.integers(1, 3))
    length_s = rng.uniform(*rng.choice([(0.4, 25), (60, 66)], p=[0.7, 0.3]))
    sound = tones(length_s, [(0, 60)] * (length_s > 60), rate_hz, channels)
    for frame in rng.integers(len(sound), size=int(length_s / 2) + 1):
        sound[frame] = rng.uniform(0, 0.95, channels)
    sound = say(sound, [(at_s, at_s + 0.3) for at_s in rng.uniform(0, length_s, 2)], rate_hz, channels)
    sound[(dead := rng.integers(len(sound))) : dead + 2 * rate_hz] = 0
    return pcm16(sound), rate_hz


@pytest.mark.parametrize("seed", range(8))
def test_the_result_is_that_of_a_fresh_run(run, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(command, "load_model", lambda _: [Talk, Targets][seed % 2]())
    for path in FIRST, SECOND:
        soundfile.write(path, *random_sound(rng))
    options = ["--audit", 0.4 * (seed % 3 == 0), *["--channel", 1] * (seed > 5), "--yes"]
    formats = ["--format", "raven", "--format", "audacity"]
    # Most lie between two of the ledger's steps.
    first, *later = rng.permutation([0.45, *rng.uniform(0.03, 1, 2).round(4), seed % 2])
    for threshold in later:
        run(threshold, *options, *formats, "--scores", f"fresh{threshold}.csv", out=f"fresh{threshold}")
    run(first, *options, *formats)
    forbid_scoring(monkeypatch)
    for threshold in later:
        assert run(threshold, *options, "--scores", f"{threshold}.csv")[0] == 0
        fresh = f"fresh{threshold}"
        assert outcome("out") == outcome(fresh)
        assert query("out", LEDGER_ROWS) == query(fresh, LEDGER_ROWS)
        assert rows(Path(f"{threshold}.csv")) == rows(Path(f"{fresh}.csv"))
        assert query("out", "SELECT DISTINCT threshold FROM recordings JOIN runs USING (run)") == [
            (threshold,)
        ]


def test_a_higher_threshold_changes_nothing_without_a_yes(run):
    run(0.25)
    before = everything("out")
    status, *_ = run(0.5, "--scores", "scores.csv")
    assert "deletes 2 of 4 clips" in status and "--yes" in status and not list(Path().glob("scores*"))
    assert {path: content for path, content in everything("out").items() if path.suffix != ".sqlite"} == {
        path: content for path, content in before.items() if path.suffix != ".sqlite"
    }
    assert query("out", "SELECT threshold FROM runs") == [(0.25,)]
    assert run(0.5, "--yes")[0] == 0 and len(clips_in("out")) == 2
    assert run(0.1)[0] == 0 and len(clips_in("out")) == 5
    assert run(1, "--yes")[0] == 0 and not list(Path("out/clips").iterdir())


@pytest.mark.parametrize(("answer", "status"), [(b"\n", 1), (b"Y\n", 0)])
def test_a_terminal_is_asked_and_workers_cut_again(answer, status):
    options = ("card", "--model", "forest", "--jobs", "2", "--threshold")
    detect(*options, "0")
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    done = subprocess.run([ARU_DETECT, *options, "1"], stdin=theirs, stderr=theirs, timeout=PATIENCE_S)
    shown = os.read(ours, 2**16)
    os.close(ours), os.close(theirs)
    assert b"Go ahead?" in shown and (done.returncode, len(clips_in("aru-out"))) == (status, 2 * status)


def test_tables_alone_become_clips_with_no_scoring_and_no_question(run, monkeypatch):
    run(0.5, out="fresh")
    run(0.25, "--no-clips")
    forbid_scoring(monkeypatch)
    assert run(0.5)[0] == 0 and outcome("out") == outcome("fresh")
    assert "would drop" in run(0.25, "--no-clips")[2] and outcome("out") == outcome("fresh")


def test_a_run_that_kept_speech_is_scored_again_to_mute_it(run):
    soundfile.write(FIRST, pcm16(say(tones(9, [(2, 3)]), [(3.2, 3.4)])), RATE_HZ)
    run(0.4, "--speech", "keep")
    run(0.25), run(0.25, out="fresh")
    assert outcome("out") == outcome("fresh") and float(rows(Path("out"))[0]["muted_s"])


@pytest.mark.parametrize("fate", ["gone", "other audio", "unreadable"])
def test_a_source_that_is_gone_or_changed_keeps_its_clips(aru, run, fate):
    run(0.25)
    own = {row["clip"]: Path("out", row["clip"]).read_bytes() for row in rows(Path("out"))[2:]}
    SECOND.unlink()
    if fate == "other audio":
        soundfile.write(SECOND, peaks(10, {8: 0.9}), RATE_HZ)
    elif fate == "unreadable":
        SECOND.write_bytes(b"no sound")
    assert f"earlier threshold: 1, such as {SECOND} at 0.25" in run(0.7, "--yes")[2]
    assert all(Path("out", clip).read_bytes() == content for clip, content in own.items())
    assert [row["threshold"] for row in rows(Path("out")) if row["clip"] in own] == ["0.25"] * 2
    assert "earlier threshold, whose bird time is not comparable: 1" in aru("activity", "out")[2]


def test_a_change_that_the_stamp_misses_is_caught_by_the_checksum(run, monkeypatch):
    run(0.25, path=FIRST)
    before, sighting = outcome("out"), resume.file_record(FIRST)
    soundfile.write(FIRST, peaks(30, {25: 0.9}), RATE_HZ)
    monkeypatch.setattr(staging, "file_record", lambda _: sighting)
    status, _, said = run(0.1, path=FIRST)
    assert status == 1 and "no longer holds the audio" in said and outcome("out") == before


def test_cards_take_the_threshold_in_turn_wherever_they_are_mounted(run, monkeypatch):
    run(0.25)
    shutil.move("card", "moved")
    forbid_scoring(monkeypatch)
    assert "among its inputs" in run(0.5, "--yes", path=Path("moved", FIRST.name))[2]
    assert "earlier threshold" not in run(0.5, "--yes", path=Path("moved", SECOND.name))[2]
    assert spans(rows(Path("out"))) == [(3.5, 7), (0.5, 4)]


def test_a_new_card_with_a_forgotten_threshold_is_refused(run):
    run(0.5, path=FIRST)
    assert "made with threshold 0.5. Use the same" in run(0.25, path=SECOND)[0]


def test_recordings_with_no_scores_or_no_source_say_so(aru, run):
    aru("detect", "--demo", "--out", "out", "--threshold", 0.25)
    run(0.25, path=FIRST)
    Path("out/ledger.sqlite").unlink()
    assert "no stored scores" in run(0.5, "--yes", path=FIRST)[0]
    run(0.25)
    said = run(0.5, "--yes")[2]
    assert f"{FIRST} at 0.25. That is because they have no stored scores" in said and "live sound" in said
    assert [row["threshold"] for row in rows(Path("out")) if "card" in row["file"]] == ["0.25", "0.25", "0.5"]
    # This would score it again, and nobody has been asked about its clips.
    assert "They stay" in run(0.5, "--audit", 1)[2] and spans(rows(Path("out"))).count((10.5, 14)) == 1


def test_a_corrected_raven_table_is_not_replaced(run):
    run(0.25, "--format", "raven")
    first, second = sorted(Path("out/raven/card").iterdir())
    first.write_text(corrected := first.read_text().replace("bird", "wren"))
    run(0.5, "--yes")
    assert first.read_text() == corrected and len(second.read_text().splitlines()) == 2
    assert len(list(first.parent.iterdir())) == 3


def test_species_follow_the_clips_and_new_clips_are_not_taken_for_empty(aru, run):
    def join(named):
        lines = (
            f"0,3,Parus major,{name},0.9,out/{rows(Path('out'))[at]['clip']}" for at, name in named.items()
        )
        Path("birdnet.csv").write_text("\n".join([CSV_HEADER.strip(), *lines]))
        assert aru("species", "out", "birdnet.csv")[0] == 0

    def wren_s():
        aru("activity", "out", "--out", "activity.csv")
        return [next(v for k, v in row.items() if "wren" in k.lower()) for row in rows(Path("activity.csv"))]

    run(0.35)
    join({1: "Wren", 2: "Tit"})
    assert wren_s() == ["3.0", "0.0"]
    assert "Run BirdNET" in run(0.25)[2] and wren_s() == ["3.0", ""]
    assert {row["clip"] for row in rows(Path("out/species.csv"))} <= set(clips_in("out"))
    join({1: "Wren", 2: "Tit"})
    assert wren_s() == ["3.0", ""]
    join({1: "Wren", 2: "Tit", 3: "nocall"})
    assert wren_s() == ["3.0", "0.0"]
    run(0.5, "--yes")
    assert [row["common_name"] for row in rows(Path("out/species.csv"))] == ["Tit"]


def test_an_audit_keeps_its_draws_and_marks(aru, run):
    run(0.25)
    aru("audit", "out", "--clips", 30, "--seed", 0)
    drawn = rows(Path("out/audit.csv"))
    marks = (f"{row['id']},{int(2 <= float(row['start_s']) <= 5)}" for row in drawn)
    Path("marks.csv").write_text("\n".join(["id,hasbird", *marks]))
    before = aru("audit", "out", "--marks", "marks.csv", "--json")[1]
    run(0.5, "--yes")
    status, after, said = aru("audit", "out", "--json")
    assert (status, after) == (0, before) and "At 0.5, the threshold in use" in said
    assert all(Path("out", row["clip"]).exists() for row in drawn)


def test_a_folder_keeps_its_threshold(aru, run):
    run(0.5, path=FIRST)
    Path("out", clips_in("out")[0]).unlink()
    assert aru("detect", "card", "--out", "out", "--jobs", 1)[0] == 0
    assert {row["threshold"] for row in rows(Path("out"))} == {"0.5"} and len(clips_in("out")) == 1


def test_a_folder_keeps_a_model_whose_file_has_gone(aru, monkeypatch):
    monkeypatch.setattr(command, "load_model", load_model)
    replace(load_model("cnn-micro").file, name="mine", threshold=0).write(Path("mine.aru"))
    aru("detect", FIRST, "--model", "mine.aru")
    Path("mine.aru").unlink()
    assert aru("detect", SECOND)[0] == 0
    assert [row["model"] for row in rows(Path("aru-out"))] == ["mine", "mine"]
