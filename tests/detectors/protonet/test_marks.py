"""Search, mark the detections, and enrol again."""

import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.model.loading import load_model
from aru.pipeline.scoring import score
from tests.testbed.outputs import detect, rows
from tests.testbed.sweeps import LOW, RATE_HZ, RISE, audacity, scene, spans, write

SHOTS = spans(1, 5)
# The target as it sounds at another site, and a mimic of it.
DIALECT, MIMIC = (2300, 3300), (2900, 3900)
RELEASED = Path(__file__).parents[2] / "released" / "0.1.0" / "protonet.aru"


def best_score(model, sweep):
    windows = score(load_model(model), scene(5, (sweep, spans(2, 2)), seed=20), RATE_HZ)
    return max(window.score for window in windows)


def save_marks(out, marks_by_file, path, delimiter=","):
    """With the columns of the report's own table."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, delimiter=delimiter)
        table.writerow(["id", "mark", "hasbird", "detected", "group", "file", "path", "clip", "clip_bytes"])
        for index, row in enumerate(rows(out)):
            mark, clip = marks_by_file[Path(row["file"]).stem], out / row["clip"]
            cells = [row["label"], "site", row["file"], clip, row["clip"], clip.stat().st_size]
            table.writerow([f"d{index:014x}", mark, {"right": 1, "no bird": 0}.get(mark, ""), *cells])
    return path


@pytest.fixture
def first(aru, tmp_path):
    audio = write(tmp_path / "site.wav", scene(6, (RISE, SHOTS)))
    labels = audacity(tmp_path / "site.txt", wren=SHOTS)
    assert aru("enroll", audio, labels, "--out", tmp_path / "first.aru")[0] == 0
    return tmp_path / "first.aru"


def searched(model, folder, **sweeps):
    """The second channel holds the calls."""
    (folder / "card").mkdir()
    for seed, (name, sweep) in enumerate(sweeps.items(), 1):
        channels = [scene(7, seed=seed + 10), scene(7, (sweep, spans(3, 2)), seed=seed)]
        soundfile.write(folder / "card" / f"{name}.wav", np.column_stack(channels), RATE_HZ)
    options = "--model", model, "--threshold", "0.5", "--out", folder / "out"
    assert detect(folder / "card", *options).returncode == 0
    assert {Path(row["file"]).stem for row in rows(folder / "out")} == sweeps.keys()
    return folder / "out"


@pytest.mark.parametrize(("wrong", "delimiter"), [("wrong", ","), ("no bird", ";")])
def test_right_marks_are_examples_and_wrong_ones_are_ignored(aru, first, tmp_path, wrong, delimiter):
    out, better = searched(first, tmp_path, dialect=DIALECT, mimic=MIMIC), tmp_path / "better.aru"
    marks = save_marks(out, {"dialect": "right", "mimic": wrong}, tmp_path / "aru-marks.csv", delimiter)
    status, card, _ = aru("enroll", marks, "--from", first, "--out", better)
    assert status == 0 and "from 2 recordings" in card and "by the examples of the other recordings" in card
    assert best_score(first, DIALECT) < best_score(first, MIMIC)
    assert best_score(better, MIMIC) < load_model(better).file.threshold <= best_score(better, DIALECT)
    assert best_score(better, RISE) >= load_model(better).file.threshold


def test_a_clip_that_is_marked_again_counts_once_by_its_newer_mark(aru, first, tmp_path):
    out, counts, model = searched(first, tmp_path, dialect=DIALECT), [], first
    for turn, mark in enumerate(["right", "right", "wrong"]):
        marks = save_marks(out, {"dialect": mark}, tmp_path / "aru-marks.csv")
        earlier, model = model, tmp_path / f"{turn}.aru"
        assert aru("enroll", marks, "--from", earlier, "--out", model)[0] == 0
        (target,) = load_model(model).targets
        counts.append((len(target.examples), bool(target.ignored)))
    assert counts[0] == counts[1] > (len(SHOTS), False) and counts[2] == (len(SHOTS), True)


def test_another_recording_adds_examples_and_targets(aru, first, tmp_path):
    audio = write(tmp_path / "more.wav", scene(12, (DIALECT, SHOTS), (LOW, spans(6, 5)), seed=1))
    labels = audacity(tmp_path / "more.txt", WREN=SHOTS, dove=spans(6, 5))
    _, card, _ = aru("enroll", audio, labels, "--from", first, "--out", tmp_path / "both.aru")
    assert "its encoder, protonet." in card
    assert "wren: 10 examples from 2 recordings" in card and "dove: 5 examples from 1 recording" in card


def test_marks_on_a_released_model_make_a_new_one(aru, tmp_path):
    out = searched(RELEASED, tmp_path, one=RISE, two=RISE)
    marks = save_marks(out, {"one": "right", "two": "right"}, tmp_path / "aru-marks.csv")
    status, card, told = aru("enroll", marks, "--from", RELEASED, "--out", tmp_path / "new.aru")
    assert status == 0 and "from 2 recordings" in card and "keeps no examples" in told
    assert best_score(tmp_path / "new.aru", RISE) >= load_model(tmp_path / "new.aru").file.threshold


def test_marks_that_cannot_be_used_get_one_line_and_no_model(aru, first, tmp_path):
    out = searched(first, tmp_path, dialect=DIALECT)
    marks, made = save_marks(out, {"dialect": "right"}, tmp_path / "aru-marks.csv"), tmp_path / "made.aru"
    (other := tmp_path / "other.csv").write_text(marks.read_text().replace(",wren,", ",owl,"))
    for arguments, cause in [
        ([marks], "as --from"),
        ([marks, "--from", "cnn"], "aru train --from"),
        ([other, "--from", first], "no detection of wren"),
        ([tmp_path / "site.txt", "--from", first], "no header row"),
    ]:
        status, *_ = aru("enroll", *arguments, "--out", made)
        assert cause in status and "\n" not in status and not made.exists()
    next((out / "clips").rglob("*.wav")).unlink()
    assert "clips that are not there" in aru("enroll", marks, "--from", first, "--out", made)[0]
