"""A model of one species: from its labels, through training, to every command that uses it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import aru as api
from aru.errors import AruError
from aru.evaluation.scored import ScoredRecording
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, NO_BIRD, UNSURE, Event, LabelledRecording, timed_recording
from aru.results.clips import read_guano
from aru.training.clips import load_clips
from aru.training.plan import Plan
from aru.training.targets import HeldOutScores, read_for_targets
from tests.export.builds import Build
from tests.testbed import sweeps
from tests.testbed.browser import chromium, press, save_marks
from tests.testbed.needs import need_program
from tests.testbed.outputs import rows
from tests.training.test_command import train

CALLS = sweeps.spans(1, 5)


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Wrens rise and robins fall. Only two of each recording's five wrens are marked."""
    folder = tmp_path_factory.mktemp("labelled")
    for seed in range(6):
        sweeps.write(folder / f"wren{seed}.wav", sweeps.scene(6, (sweeps.RISE, CALLS), seed=seed))
        sweeps.audacity(folder / f"wren{seed}.txt", Wren=CALLS[:2])
        sweeps.write(folder / f"other{seed}.wav", sweeps.scene(6, (sweeps.FALL, CALLS), seed=10 + seed))
        sweeps.audacity(folder / f"other{seed}.txt", robin=CALLS[: seed % 2])
    return folder


@pytest.fixture(scope="module")
def wren(labelled, tmp_path_factory):
    out = tmp_path_factory.mktemp("model") / "wren.aru"
    result = train(labelled, "--from", "cnn-micro", "--target", "wren", "--steps", 200, "--out", out)
    assert result.returncode == 0, result.stderr
    return out


@pytest.fixture
def morning(aru):
    """A robin for 5 s, and later a wren."""
    sound = sweeps.scene(20, (sweeps.FALL, CALLS), (sweeps.RISE, sweeps.spans(12, 5)), seed=99)
    return sweeps.write(Path("card/20270501_050000.wav"), sound)


def read(*paths, targets=("wren",)):
    return read_for_targets(Plan("", "cnn", paths), targets)


def test_unmarked_time_is_unsure_beside_the_target_and_negative_elsewhere(labelled):
    truths = {clip.recording.path.stem: clip.truth for clip in load_clips(read(labelled))}
    assert [truths["wren0"][round(80 * at_s)] for at_s in (0.5, 1.1, 1.5, 2, 2.9)] == [
        UNSURE,
        BIRD,
        UNSURE,
        BIRD,
        UNSURE,
    ]
    assert set(truths["other0"]) == set(truths["other1"]) == {NO_BIRD}
    both = read(labelled, targets=("wren", "robin"))
    assert sum(each.has_bird for each in both) == 9


@pytest.mark.parametrize(
    ("files", "target", "message"),
    [
        ("wren0 wren1 other0", "wren", "marked: 4. Training takes 5"),
        ("wren0 wren1 wren2", "wren", "Every recording has wren"),
        ("wren0 other1", "wern", "No label is clearly 'wern'. The labels are: robin, Wren."),
        ("wren0 other1", "bird", "To keep every bird, leave it out"),
    ],
)
def test_labels_that_cannot_make_a_model_are_refused_by_their_cause(labelled, files, target, message):
    with pytest.raises(AruError, match=message):
        read(*(labelled / f"{name}.txt" for name in files.split()), targets=[target])


def test_calls_of_one_recording_cannot_set_a_threshold(labelled, tmp_path):
    shutil.copy(labelled / "wren0.wav", tmp_path)
    with pytest.raises(AruError, match="in one recording"):
        read(sweeps.audacity(tmp_path / "wren0.txt", wren=CALLS), labelled / "other0.txt")


def test_a_mark_speaks_only_of_its_own_target(labelled, tmp_path):
    marks = [(f"d{n:014}", "right", 1, "wren", f"wren{n}") for n in range(5)]
    marks += [(f"d{5:014}", "wrong", "", "wren", "other0"), (f"d{6:014}", "wrong", "", "owl", "other1")]
    marks += [(f"w{7:014}", "absent", 0, "drawn", "other2"), (f"w{8:014}", "present", 1, "drawn", "wren5")]
    lines = (
        f"{key},{mark},{has},{label},{labelled / name}.wav,{'wren' * (key[0] == 'w')}\n"
        for key, mark, has, label, name in marks
    )
    (table := tmp_path / "marks.csv").write_text("id,mark,hasbird,detected,path,target\n" + "".join(lines))
    told = {each.path.stem: each.has_bird for each in read(table)}
    assert told == {**{f"wren{n}": True for n in range(6)}, "other0": False, "other2": False}
    # Those without a wren hold robins, which a model of all birds must never learn to drop.
    assert all(each.has_bird for each in read_labelled([table]))


def held_out(call_scores, other_scores):
    spans_s = np.arange(20)[:, None] / 2 + [0, 1]
    calls = [
        ScoredRecording(
            timed_recording(Path(f"call{n}"), [Event(2, 2.2, "wren")]), spans_s, np.eye(20)[4] * score
        )
        for n, score in enumerate(call_scores)
    ]
    others = [
        ScoredRecording(LabelledRecording(Path(f"other{n}"), False), spans_s, np.full(20, score))
        for n, score in enumerate(other_scores)
    ]
    return HeldOutScores(calls + others)


def test_a_mislabelled_call_and_an_unmarked_one_are_named_and_do_not_set_the_threshold():
    scores = held_out([1e-6, *[0.9] * 29], [0.99, *[0.01] * 29])
    threshold = scores.threshold()
    assert 0.01 < threshold < 0.5
    text = scores.as_text(threshold, "wren")
    assert "The trials kept 29 of 30" in text and "keep 3% of other audio" in text and "hardly" not in text
    assert re.findall(r"  (\w+) at", text) == ["call0", "other0"]


def test_a_target_that_is_easy_to_tell_keeps_nothing_else():
    assert 0.1 < held_out([0.99] * 30, np.linspace(0.01, 0.1, 30)).threshold() < 0.95


def test_labels_that_say_nothing_get_a_warning_and_a_model_that_keeps():
    rng = np.random.default_rng(0)
    scores = held_out(calls := rng.random(30), rng.random(30))
    assert np.mean(calls >= scores.threshold()) >= 0.75
    assert "can hardly tell wren from" in scores.as_text(scores.threshold(), "wren")


def test_it_keeps_the_wren_and_passes_over_the_robin_under_the_wrens_name(aru, wren, morning):
    assert len(list(api.segments(api.load_model("cnn-micro"), morning))) == 2
    assert "Expect it to keep" in api.load_model(wren).file.card
    assert aru("detect", "card", "--model", wren, "--out", "out")[0] == 0
    [row] = rows(Path("out"))
    assert 9 <= float(row["start_s"]) <= 12 and float(row["end_s"]) >= 15.8 and float(row["muted_s"]) == 0
    assert row["label"] == read_guano(Path("out", row["clip"]))["ARU|Label"] == "wren"
    assert "keeping only wren" in aru("plan", "out")[1]
    assert "whose bird_s is of those targets alone" in aru("activity", "out", "--out", "activity.csv")[2]


def test_its_audit_asks_about_the_wren(aru, wren, morning):
    need_program("chromium", "chromium")
    aru("detect", "card", "--model", wren, "--out", "out")
    assert "whether you hear wren" in aru("audit", "out", "--clips", 6, "--seed", 0)[2]
    aru("report", "out")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(Path("out/report/index.html").resolve().as_uri())
        assert page.inner_text("#activity h2").endswith("holds wren")
        page.click("#show-drawn")
        assert page.inner_text("#title") == "Can you hear wren in this second?"
        press(page, *"rwwrww")
        assert {row["target"] for row in save_marks(page, Path("marks.csv"))} == {"wren"}
    assert "6 marks, 2 of them with wren" in aru("audit", "out", "--marks", "marks.csv")[1]
    for table in map(Path, ("marks.csv", "out/audit/marks.csv")):
        assert sorted(each.absent for each in read_labelled([table], for_targets=True)) == [
            "",
            "",
            *["wren"] * 4,
        ]
        assert "--target" in aru("train", table, "--from", "cnn", "--out", "all-birds.aru")[0]


def test_it_is_judged_on_the_wren(aru, wren, labelled):
    status, out, _ = aru("evaluate", labelled, "--model", wren)
    assert status == 0 and "Windows with wren" in out and "a bird" not in out


def test_it_has_the_shipped_models_size_and_aru_gate_writes_its_name(wren, morning, tmp_path):
    builds = [
        Build(tmp_path / str(n), api.load_model(name).file, "linux", 16_000)
        for n, name in enumerate([wren, "cnn-micro"])
    ]
    sizes = [re.findall(r"aru_\w+\[\d+\]", (each.folder / "src/aru_config.h").read_text()) for each in builds]
    assert sizes[0] == sizes[1] and "keeps wren" in (builds[0].folder / "README.md").read_text()
    builds[0].make()
    subprocess.run([builds[0].folder / "aru-gate", "--out", "gate"], input=morning.read_bytes(), check=True)
    assert [(row["label"], float(row["start_s"]) >= 9) for row in rows(Path("gate"))] == [("wren", True)]


def test_it_learns_more_only_about_its_own_target(aru, wren, labelled):
    assert aru("train", labelled, "--from", wren, "--steps", 4, "--out", "again.aru")[0] == 0
    assert api.load_model("again.aru").file.targets == ["wren"]
    # False alarms alone would make it forget the wren.
    assert (
        "No label is clearly 'wren'"
        in aru("train", labelled / "other1.txt", "--from", wren, "--out", "x.aru")[0]
    )


def test_whole_clips_train_with_no_line_but_arus_own(labelled, tmp_path):
    lines = [f"{labelled}/wren{n}.wav,1,wren\n" for n in range(5)] + [f"{labelled}/other0.wav,1,robin\n"]
    (table := tmp_path / "clips.csv").write_text("path,hasbird,label\n" + "".join(lines))
    result = train(
        table, "--from", "cnn-micro", "--target", "wren", "--steps", 4, "--out", tmp_path / "w.aru"
    )
    assert result.returncode == 0 and "Finding the calls" in result.stderr
    assert all(line.startswith("aru: ") for line in result.stderr.splitlines())


def test_an_enrolled_model_points_to_this_way(aru, labelled):
    sweeps.audacity(Path("five.txt"), wren=CALLS)
    aru("enroll", labelled / "wren0.wav", "five.txt", "--out", "enrolled.aru")
    assert "--from cnn-micro --target" in aru("export", "--model", "enrolled.aru", "--out", "fw")[0]
