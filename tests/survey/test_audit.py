"""`aru audit` on real output folders, with a model whose scores can be worked out by hand."""

import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import guano
import numpy as np
import pytest
import soundfile

from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.cli.commands import audit as audit_command
from aru.cli.commands import detect as detect_command
from aru.config import Config, StorageConfig
from aru.field.recorder import Recorder
from aru.labels.collection import read_labelled
from aru.pipeline.loop import Detector
from aru.survey.audit import sound as audit_sound
from aru.survey.audit.printing import draw_audit
from tests.testbed.loudness import Talk, pcm16, say, source_of, tones
from tests.testbed.needs import ROOT
from tests.testbed.outputs import query, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, simulated_recorder

LOUD_S, FAINT_S = [(4.1, 6.9), (20.1, 20.9)], [(13.1, 14.9)]
LISTING = Path("out/audit.csv")


def sound(rate_hz=16_000, gain=1.0):
    """The faint call scores 0.1 or so, under the threshold of 0.25. Someone speaks at 26 s."""
    calls = 0.9 * tones(30, LOUD_S, rate_hz, 2) + 0.2 * tones(30, FAINT_S, rate_hz, 2)
    return say(gain * calls, [(26.1, 26.2)], rate_hz)


def add_card(name, rate_hz=16_000, suffix="wav", gain=1.0, **options):
    path = Path(f"cards/{name}/20270501_050000.{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound(rate_hz, gain), rate_hz, **options)
    return path


@pytest.fixture
def aru(aru, monkeypatch):
    monkeypatch.setattr(detect_command, "load_model", lambda name: Talk())
    monkeypatch.setattr(audit_command, "draw_audit", lambda audit, path: None)

    def run(*arguments):
        return aru(*arguments, *(["--out", "out", "--jobs", 1] if arguments[0] == "detect" else []))

    return run


@pytest.fixture
def drawn(aru):
    add_card("north"), add_card("south", gain=0.99)
    assert aru("detect", "cards")[0] == aru("audit", "out", "--clips", 40, "--seed", 0)[0] == 0
    return rows(LISTING)


def has_bird(row):
    return any(start < float(row["end_s"]) and float(row["start_s"]) < end for start, end in LOUD_S + FAINT_S)


def mark(windows, path="marks.csv"):
    Path(path).write_text("id,hasbird\n" + "".join(f"{row['id']},{int(has_bird(row))}\n" for row in windows))
    return path


def estimates(aru, *options):
    status, out, _ = aru("audit", "out", "--json", *options)
    assert status == 0
    return {row["threshold"]: row for row in json.loads(out)}


def assert_clips_are_their_windows(original, rate_hz):
    for row in rows(LISTING):
        clip, first = soundfile.read(Path("out", row["clip"]))[0], int(float(row["start_s"]) * rate_hz)
        assert len(clip) == rate_hz
        np.testing.assert_array_equal(clip, original[first : first + rate_hz])


@pytest.mark.parametrize(
    ("rate_hz", "suffix", "subtype"),
    [(11_025, "wav", "PCM_24"), (16_000, "wav", "PCM_U8"), (22_050, "flac", None)],
)
def test_each_clip_is_its_second_of_the_source_and_none_touches_speech(aru, rate_hz, suffix, subtype):
    path = add_card("north", rate_hz, suffix, subtype=subtype)
    aru("detect", "cards")
    assert "Drew 55 windows of 1 s, which is all" in aru("audit", "out", "--clips", 100)[1]
    assert query("out", "SELECT round(start_s, 1), round(end_s, 1) FROM intervals") == [(25.5, 27)]
    assert {at / 2 for at in range(59)} - {float(row["start_s"]) for row in rows(LISTING)} == {
        25,
        25.5,
        26,
        26.5,
    }
    assert_clips_are_their_windows(soundfile.read(path)[0], rate_hz)
    assert "No window is left" in aru("audit", "out", "--clips", 1)[0]


def test_the_list_is_blind_and_in_no_order(drawn):
    assert list(drawn[0]) == ["id", "file", "start_s", "end_s", "clip"] and len(drawn) == 40
    assert {Path(row["file"]).parent.name for row in drawn[:10]} == {"north", "south"}
    assert {has_bird(row) for row in drawn[:10]} == {True, False}
    fields = dict(guano.GuanoFile(f"out/{drawn[0]['clip']}").items())
    assert fields["Timestamp"].second == int(float(drawn[0]["start_s"]))
    assert not {"ARU|Score", "ARU|Label"} & fields.keys()


def test_marking_every_window_gives_the_true_figures(aru, drawn):
    aru("audit", "out", "--clips", 1_000)
    every = rows(LISTING)
    assert every[:40] == drawn and len({row["id"] for row in every}) == len(every) == 110
    table = estimates(aru, "--marks", mark(every))
    assert list(table) == [step / 20 for step in range(1, 20)]
    # Loud calls reach 10 windows of a card and the faint one 5. Of its 30 s, 1.5 are muted.
    kept = sum(float(e["end_s"]) - float(e["start_s"]) - float(e["muted_s"]) for e in rows(Path("out"))) / 57
    for figures in table[0.25], table[0.25]["sites"]["cards/south"]:
        assert figures["recall_low"] < figures["recall"] == pytest.approx(10 / 15, abs=0.01)
        assert (figures["precision"], figures["audio_kept"]) == pytest.approx((1, kept), abs=1e-6)
    assert table[0.05]["recall"] == pytest.approx(1) and table[0.95]["precision"] is None
    assert "For a share of 0.8, use --threshold 0.1." in aru("audit", "out", "--recall", 0.8)[1]
    assert "More marks are needed" in aru("audit", "out", "--recall", 0.99)[1]


def test_draws_and_marks_outlast_a_rerun(aru, drawn):
    before = estimates(aru, "--marks", mark(drawn))
    Path("marks.csv").unlink(), LISTING.unlink()
    assert "scored again" in aru("detect", ".", "--audit", 0.5)[2]
    assert query("out", "SELECT count(*) FROM recordings") == [(2,)]
    assert estimates(aru) == before and rows(LISTING) == drawn
    assert all(Path("out", row["clip"]).exists() for row in drawn)


def test_a_new_card_counts_once_a_marked_draw_covers_it(aru, drawn):
    before = estimates(aru, "--marks", mark(drawn))
    add_card("west", gain=0.98)
    aru("detect", "cards"), aru("audit", "out", "--clips", 20)
    assert estimates(aru) == before and "no marked draw covers them: 1" in aru("audit", "out")[2]
    assert sum("west" in row["file"] for row in rows(LISTING)) > 15
    assert "cards/west" in estimates(aru, "--marks", mark(rows(LISTING)[40:]))[0.25]["sites"]


def test_marks_typed_into_the_list_survive_a_draw_and_train(aru, drawn):
    lines = [";".join([*row.values(), "yes" if has_bird(row) else "no"]) for row in drawn]
    LISTING.write_text("\n".join([";".join([*drawn[0], "HasBird"]), *lines]))
    assert "Yours is" in aru("audit", "out", "--clips", 5)[2]
    assert [row["hasbird"] for row in rows(LISTING)] == [str(int(has_bird(row))) for row in drawn] + [""] * 5
    for table in LISTING, Path("out/audit/marks.csv"):
        labelled = {each.path.stem: each.has_bird for each in read_labelled([table])}
        assert labelled == {row["id"]: has_bird(row) for row in drawn}
    assert json.loads(aru("evaluate", LISTING, "--json")[1])["clips"]["at_threshold"]["recall"] is None


def test_a_blank_keeps_a_mark_and_unsure_takes_it_back(aru, drawn):
    aru("audit", "out", "--marks", mark(drawn))
    rest = f"{drawn[0]['id']},,\n{drawn[1]['id']},,unsure\nw{0:014},1,bird\nd{0:014},1,right\n"
    Path("later.csv").write_text("id,hasbird,mark\n" + rest)
    _, out, err = aru("audit", "out", "--marks", "later.csv")
    assert "like the rest: 1 of 40 windows" in out and "not drawn in this folder: 1," in err


def test_marks_with_no_bird_give_no_recall(aru, drawn):
    table = estimates(aru, "--marks", mark([row for row in drawn if not has_bird(row)]))
    assert {(row["recall"], row["recall_low"], row["recall_high"]) for row in table.values()} == {
        (None, 0, 1)
    }
    assert "no estimate" in aru("audit", "out")[1]


def test_the_plot_has_a_panel_for_each_site(aru, drawn, monkeypatch):
    monkeypatch.setattr(audit_command, "draw_audit", draw_audit)
    aru("audit", "out", "--marks", mark(drawn), "--plot", "audit.svg")
    assert all(name in Path("audit.svg").read_text() for name in ("All sites, 40 marks", "cards/north"))


def test_a_card_that_moved_is_named_and_found_again(aru, drawn):
    Path("cards").rename("archive")
    assert "not where they were" in aru("audit", "out", "--clips", 5)[0]
    _, out, err = aru("audit", "out", "--clips", 5, "--sources", "archive/south")
    assert "Drew 5" in out and "not there: 1, such as" in err
    assert {row["file"] for row in rows(LISTING)[40:]} == {"cards/south/20270501_050000.wav"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_card_is_cut_in_a_folder_whose_name_is_not_utf8(aru, drawn):
    archive = Path("cards").rename(os.fsdecode("Forêt".encode("latin-1")))
    status, out, _ = aru("audit", "out", "--clips", 5, "--sources", archive)
    assert status == 0 and "Drew 5" in out
    assert all(soundfile.info(Path("out", row["clip"])).duration == 1 for row in rows(LISTING)[40:])


def test_other_audio_at_the_same_path_is_never_cut(aru, drawn):
    add_card("north", gain=0.5)
    assert "is not the recording that was scored" in aru("audit", "out", "--clips", 60)[0]
    assert rows(LISTING) == drawn and query("out", "SELECT count(*) FROM audit_windows") == [(40,)]
    assert len(list(Path("out/audit").glob("*.wav"))) == 40


def test_live_sound_is_drawn_from_its_detections_and_audit_clips(aru):
    samples = pcm16(sound())
    with open_run(
        Detector(Talk()), RunSettings(Path("out"), is_live=True, audit_share=1, clips="flac")
    ) as run:
        list(run.process_stream(source_of(samples)))
    assert "Drew 55 windows" in aru("audit", "out", "--clips", 100)[1]
    assert_clips_are_their_windows(samples / 2**15, 16_000)
    assert estimates(aru, "--marks", mark(rows(LISTING)))[0.25]["recall"] == pytest.approx(10 / 15)


def test_a_microphones_windows_keep_their_times_across_a_gap(aru):
    microphone = SimulatedMicrophone(SimulatedClock(), forest(calls_s=(5, 95), unplugged_s=(10.25, 20)))
    config = Config(storage=StorageConfig("out", audit_share=0))
    list(simulated_recorder(config, microphone, 100).record())
    assert "precision but no recall" in aru("audit", "out", "--clips", 100)[2]
    loud = [row for row in rows(LISTING) if soundfile.read(f"out/{row['clip']}")[0].max() > 0.1]
    times = [guano.GuanoFile(f"out/{row['clip']}")["Timestamp"] for row in loud]
    assert {60 * time.minute + time.second for time in times} <= {4, 5, 94, 95} and len(loud) >= 4


@pytest.mark.parametrize(
    ("storage", "share"),
    [({}, 0.01), ({"audit_share": 0}, 0), ({"audit_share": 0.5}, 0.5), ({"clips": "none"}, 0)],
)
def test_a_microphone_keeps_an_audit_unless_told_otherwise(tmp_path, storage, share):
    config, clock = Config(storage=StorageConfig(str(tmp_path), **storage)), SimulatedClock()
    microphone = SimulatedMicrophone(clock, forest())
    list(
        Recorder(
            config, Detector(Talk()), lambda: clock.elapsed_s > 1, microphone=microphone, clock=clock
        ).record()
    )
    assert query(tmp_path, "SELECT audit_share FROM recordings") == [(share,)]
    assert RunSettings.of(config).audit_share == storage.get("audit_share", 0)


def test_time_that_was_lost_is_neither_drawn_nor_counted(aru):
    add_card("north")
    aru("detect", "cards")
    with closing(sqlite3.connect("out/ledger.sqlite")) as ledger, ledger:
        ledger.execute("INSERT INTO intervals VALUES (1, 10.2, 17, 'lost')")
    aru("audit", "out", "--clips", 100)
    assert not [row for row in rows(LISTING) if 9 < float(row["start_s"]) < 17]
    assert estimates(aru, "--marks", mark(rows(LISTING)))[0.25]["recall"] == 1


def test_only_one_models_scores_are_audited_at_a_time(aru):
    for label, gain in ("bird", 1), ("owl", 0.5):
        model = Talk()
        model.file = replace(model.file, label=label)
        with open_run(Detector(model), RunSettings(Path("out"), is_live=True, audit_share=1)) as run:
            list(run.process_stream(source_of(pcm16(sound(gain=gain)), name=label)))
    assert "give --run 1" in aru("audit", "out", "--clips", 5)[2]
    aru("audit", "out", "--clips", 5, "--run", 1)
    assert [row["file"] for row in rows(LISTING)] == ["owl"] * 5 + ["bird"] * 5
    assert "All sites: 5 marks" in aru("audit", "out", "--marks", mark(rows(LISTING)))[1]


def test_a_file_that_has_grown_counts_only_as_far_as_it_was_drawn_from(aru):
    path = add_card("north")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 3])
    aru("detect", "cards"), aru("audit", "out", "--clips", 10)
    path.write_bytes(whole)
    aru("detect", "cards")
    assert "no marked draw covers them: 1" in aru("audit", "out", "--marks", mark(rows(LISTING)))[2]
    aru("audit", "out", "--clips", 100)
    assert estimates(aru, "--marks", mark(rows(LISTING)))[0.25]["recall"] == pytest.approx(10 / 15, abs=1e-4)


def test_a_folder_of_the_first_release_is_named_and_left_alone(aru):
    shutil.copytree(ROOT / "tests/released/0.1.0/folders/files", "out")
    assert "aru 0.1.0, which stored no scores" in aru("audit", "out", "--clips", 5)[0]
    assert not Path("out/ledger.sqlite").exists()
    with open_run(Detector(Talk()), RunSettings(Path("out"), is_live=True)):
        pass
    assert "no scores of single windows, as aru 0.1.0" in aru("audit", "out", "--clips", 5)[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cards --clips 5", "holds no results"),
        ("out --clips 0", "Give 1 to 10,000"),
        ("out --clips 5 --json", "once they are marked"),
        ("out --recall 90", "such as 0.9"),
        ("out --run 7", "Give --run one of: 1."),
        ("out --marks none.csv", "There is no table"),
        ("out --marks out/audit.csv", "no header row with 'id' and 'hasbird'"),
        ("out", "is marked yet"),
    ],
)
def test_a_mistake_gets_one_line(aru, drawn, arguments, message):
    line, out, _ = aru("audit", *arguments.split())
    assert message in line and "\n" not in line and not out


def test_beside_a_recorder_the_remedy_is_one_that_the_command_has(aru, drawn):
    with open_run(Detector(Talk()), RunSettings(Path("out"), is_live=True)):
        assert "another folder or a copy" in aru("audit", "out")[0]
        Path("birdnet.csv").write_text("Start (s),End (s),Common name,Confidence\n")
        assert aru("species", "out", "birdnet.csv")[0].startswith("aru: Another aru is writing")


def test_a_newer_version_of_a_table_takes_back_the_marks_that_it_lacks(aru, drawn):
    for windows, count in (drawn[:20], 20), (drawn[:15], 15), (drawn[30:], 25):
        assert f"All sites: {count} marks" in aru("audit", "out", "--marks", mark(windows))[1]


def test_the_table_for_training_outlasts_a_lost_ledger(aru, drawn):
    aru("audit", "out", "--marks", mark(drawn[:5]))
    Path("out/ledger.sqlite").unlink()
    add_card("west", gain=0.98)
    aru("detect", "cards"), aru("audit", "out", "--clips", 2)
    aru("audit", "out", "--marks", mark(rows(LISTING)))
    assert len(read_labelled([Path("out/audit/marks.csv")])) == 7


def test_windows_that_were_drawn_before_the_ledger_was_lost_can_still_be_marked(aru, drawn):
    aru("audit", "out", "--marks", mark(drawn[:5]))
    Path("out/ledger.sqlite").unlink()
    assert "kept only for training: 2" in aru("audit", "out", "--marks", mark(drawn[5:7]))[2]
    assert len(read_labelled([Path("out/audit/marks.csv")])) == 7


def test_marks_follow_a_part_into_the_whole_recording(aru):
    Path("cards").mkdir()
    soundfile.write("cards/20270501_050004.wav", sound()[4 * 16_000 :], 16_000)
    aru("detect", "cards"), aru("audit", "out", "--clips", 60)
    before = estimates(
        aru,
        "--marks",
        mark(
            {**row, "start_s": float(row["start_s"]) + 4, "end_s": float(row["end_s"]) + 4}
            for row in rows(LISTING)
        ),
    )
    soundfile.write("cards/20270501_050000.wav", sound(), 16_000)
    aru("detect", "cards")
    assert (
        estimates(aru)[0.25]["recall"] == pytest.approx(before[0.25]["recall"]) and before[0.25]["recall"] < 1
    )


@pytest.mark.parametrize("options", [(), ("--no-clips", "--speech", "keep")])
def test_no_speech_is_written_whatever_the_run_did(aru, monkeypatch, options):
    monkeypatch.setattr(audit_sound, "shipped_speech_model", Talk)
    add_card("north")
    aru("detect", "cards", *options)
    assert "Drew 55 windows" in aru("audit", "out", "--clips", 58)[1]
    sounds = [soundfile.read(path)[0] for path in Path("out/audit").rglob("*.wav")]
    assert len(sounds) == 110 and min(sound.min() for sound in sounds) > -0.7
