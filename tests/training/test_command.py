"""`aru train`, as a user runs it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.evaluation.metrics import precision_recall_f1
from aru.evaluation.scored import score_recordings
from aru.evaluation.trials import window_trials
from aru.labels.collection import read_labelled
from aru.model.loading import load_model


def train(*arguments):
    command = [Path(sys.executable).with_name("aru"), "train", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def precision_and_recall(model, recordings):
    return precision_recall_f1(*window_trials(score_recordings(model, recordings)), model.file.threshold)[:2]


def flagged_share(model, recordings):
    scores = np.concatenate([each.scores for each in score_recordings(model, recordings)])
    return np.mean(scores >= model.file.threshold)


def test_a_forest_learns_the_site_and_follows_from_its_seed(site, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        result = train(site, "--model", "forest", "--steps", 80, "--out", tmp_path / folder / "marsh.aru")
        assert result.returncode == 0, result.stderr
    assert (tmp_path / "a/marsh.aru").read_bytes() == (tmp_path / "b/marsh.aru").read_bytes()
    model = load_model(tmp_path / "a/marsh.aru")
    assert (model.file.name, model.file.card) == ("marsh", result.stdout)
    assert "Seconds with a bird" in result.stdout and "Too little to judge" in result.stdout
    assert min(precision_and_recall(model, read_labelled([site]))) >= 0.9


def test_false_alarms_alone_teach_the_cnn_and_it_keeps_its_birds(data, tmp_path):
    rng, time = np.random.default_rng(0), np.arange(5 * 16_000) / 16_000
    for index in range(5):
        phase = (time + rng.random()) % 0.8
        squeak = np.sin(2 * np.pi * (4200 * phase - 5000 * phase**2)) * np.sin(
            np.pi * np.minimum(phase / 0.2, 1)
        )
        soundfile.write(tmp_path / f"gate{index}.wav", 0.1 * squeak + rng.normal(0, 0.01, len(time)), 16_000)
    rows = [f"gate{index}.wav,0,day {index % 2},train" for index in range(4)] + ["gate4.wav,0,day 2,test"]
    (tmp_path / "clips.csv").write_text("\n".join(["path,hasbird,group,split", *rows]))

    result = train(tmp_path, "--from", "cnn", "--steps", 100, "--out", tmp_path / "quiet.aru")
    assert result.returncode == 0, result.stderr
    assert re.search(r"Clips with no bird +4 +4 +0\n\nThere is too little to judge", result.stdout)
    before, after = load_model("cnn"), load_model(tmp_path / "quiet.aru")
    gate = read_labelled([tmp_path], "test")
    assert flagged_share(before, gate) > 0.8 > 0.2 > flagged_share(after, gate)
    noises = [each for each in read_labelled([data / "esc50"], "test") if not each.has_bird][::6]
    assert flagged_share(after, noises) <= flagged_share(before, noises) + 0.03
    birds = read_labelled([data / "nips4b"], "test")
    assert precision_and_recall(after, birds)[1] > precision_and_recall(before, birds)[1] - 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "{site}/0.wav"], "exists already"),
        (["--out", "{site}/no/m.aru"], "Cannot write"),
        (["--out", "{site}/m.aru", "--from", "forest"], "Only a CNN"),
        (["--out", "{site}/m.aru", "--from", "cnn", "--alternate"], "does not learn"),
        (["--out", "{site}/m.aru", "--channel", "2"], "no channel 2"),
        (["--out", "{site}/m.aru"], "Nothing is labelled as a bird"),
    ],
)
def test_mistakes_get_one_line(site, arguments, message):
    result = train(site / "9.labels.txt", *(argument.format(site=site) for argument in arguments))
    assert result.returncode == 1
    (error,) = (line for line in result.stderr.splitlines() if "Labels taken as not birds" not in line)
    assert message in error
