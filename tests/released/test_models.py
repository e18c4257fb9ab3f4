"""Model files as each release wrote them. The `make_` scripts made them, and they are never made again."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import aru as api
from aru.model.model_file import read_model_file
from tests.export.builds import Build, assert_scores_agree
from tests.released.sounds import CALL_S, RATE_HZ, probe, probe_at, sweeps_in_hiss

FOLDER = Path(__file__).parent
EXPECTED = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FOLDER.glob("*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
}
# On another processor, rounding can move a quantised input by one step.
TOLERANCES = {"cnn": 0.02, "forest": 0.01, "protonet": 1e-3, "waveform_cnn": 1e-3}
CNNS = ["0.1.0/cnn", "0.2.0/cnn", "0.2.0/cnn-micro", "0.2.0/tuned"]


def path_of(name):
    return FOLDER / f"{name}.aru"


def scores_of(path, rate_hz=RATE_HZ):
    sound = probe() if rate_hz == RATE_HZ else probe_at(rate_hz)
    return np.array([window.score for window in api.score(api.load_model(path), sound, rate_hz)])


@pytest.mark.parametrize("name", EXPECTED)
def test_it_keeps_its_identity(name):
    assert read_model_file(path_of(name)).sha256() == EXPECTED[name]["sha256"]


@pytest.mark.parametrize(
    ("name", "key", "rate_hz"),
    [
        (name, key, rate_hz)
        for name in EXPECTED
        for key, rate_hz in (("scores", RATE_HZ), ("scores_48000", 48_000))
        if key in EXPECTED[name]
    ],
)
def test_it_keeps_its_scores(name, key, rate_hz):
    gaps = np.abs(scores_of(path_of(name), rate_hz) - EXPECTED[name][key])
    assert gaps.max() <= TOLERANCES[read_model_file(path_of(name)).kind] and np.median(gaps) <= 1e-3


@pytest.mark.parametrize("name", [*CNNS, "0.1.0/forest", "0.2.0/forest"])
def test_its_c_builds_and_agrees(name, tmp_path):
    soundfile.write(tmp_path / "probe.wav", probe(), RATE_HZ)
    build = Build(tmp_path / "c", read_model_file(path_of(name)), "c", RATE_HZ)
    assert_scores_agree(build.run(tmp_path / "probe.wav")[:, 1], EXPECTED[name]["scores"])


@pytest.mark.parametrize("name", ["0.1.0/cnn", "0.2.0/tuned"])
def test_a_cnn_can_be_fine_tuned(name, aru, site, tmp_path):
    tuned = tmp_path / "new.aru"
    status, card, _ = aru(
        "train", site, "--from", path_of(name), "--steps", 4, "--hold-out", 0, "--out", tuned
    )
    assert status == 0 and f"Fine-tuned from {Path(name).name}" in card
    # So few steps leave it near where it started, unless its weights or its features were misread.
    assert np.abs(scores_of(tuned) - EXPECTED[name]["scores"]).mean() < 0.1


@pytest.mark.parametrize(
    "start",
    [("--encoder", "0.2.0/protonet"), ("--encoder", "0.2.0/protonet-thesis"), ("--from", "0.2.0/enrolled")],
)
def test_an_encoder_or_an_enrolled_model_takes_new_examples(start, aru):
    starts_s = (0.5, 1.7, 2.9, 4.1, 5.3)
    soundfile.write("new.wav", sweeps_in_hiss(7, 8, starts_s), RATE_HZ)
    Path("new.txt").write_text("".join(f"{start_s}\t{start_s + CALL_S}\twren\n" for start_s in starts_s))
    assert aru("enroll", "new.wav", "new.txt", start[0], path_of(start[1]), "--out", "wren.aru")[0] == 0
    scores = scores_of("wren.aru")
    # The probe has a call at 1.1 s, and none from 9 to 10 s.
    assert scores[2] > scores[18] + 0.3
