"""Make the model files of aru 0.1.0 and their scores, with that release's own code:

PYTHONPATH=CHECKOUT python tests/released/make_0_1_0_models.py NEW_FOLDER
"""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import soundfile
from sounds import CALL_S, RATE_HZ, probe, sweeps_in_hiss

import aru

STARTS_S = (0.5, 1.7, 2.9, 4.1, 5.3)


def run(*arguments):
    program = "from aru.cli.main import main; main()"
    subprocess.run([sys.executable, "-P", "-c", program, *map(str, arguments)], check=True)


def make(out, site):
    for seed in range(4):
        soundfile.write(site / f"{seed}.wav", sweeps_in_hiss(seed, 12, STARTS_S), RATE_HZ)
        labels = "".join(f"{start_s}\t{start_s + CALL_S}\twren\n" for start_s in STARTS_S)
        (site / f"{seed}.labels.txt").write_text(labels)
    shutil.copy(Path(aru.__file__).parents[1] / "models" / "cnn.aru", out)
    run("enroll", site / "0.wav", site / "0.labels.txt", "--out", out / "protonet.aru")
    train = ("train", site, "--hold-out", 0)
    run(*train, "--model", "forest", "--steps", 80, "--out", out / "forest.aru")
    run(*train, "--frontend", "leaf", "--steps", 20, "--out", out / "waveform_cnn.aru")
    # The filters' responses are half of the file, and no score depends on them.
    replace(aru.load_model(out / "waveform_cnn.aru").file, arrays={}).write(out / "waveform_cnn.aru")

    expected = {}
    for path in sorted(out.glob("*.aru")):
        model = aru.load_model(path)
        scores = [round(window.score, 6) for window in aru.score(model, probe(), RATE_HZ)]
        expected[path.stem] = {"sha256": model.file.sha256(), "scores": scores}
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
