"""Make what aru 0.2.0 stores, with that release's own code. From a checkout of it, with Chromium installed:

PYTHONPATH=. python PATH/TO/make_0_2_0.py NEW_FOLDER
"""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import soundfile
from sounds import CALL_S, RATE_HZ, probe, probe_at, sweeps_in_hiss

import aru
from aru.config import read_config
from aru.model.model_file import read_model_file
from tests.testbed.browser import chromium, press, save_marks
from tests.testbed.outputs import rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, record

STARTS_S = (0.5, 1.7, 2.9, 4.1, 5.3)
SCORED = ("cnn", "cnn-micro", "forest", "tuned", "enrolled")
CONFIG = """format_version = 1
site = "Étang"
name = "oak"
latitude = 48.5
longitude = 2.5
timezone = "Europe/Paris"

[storage]
out = "live"
clips = "flac"
speech = "mute"
audit_share = 1.0

[board]
rtc = "ds3231"
"""
DEPLOYMENTS = "folder,site,timezone\ncard,Marsh,UTC+1\n"
BIRDNET_HEADER = "Start (s),End (s),Scientific name,Common name,Confidence,File"
LIVE_S = 16


def run(*arguments):
    program = "from aru.cli.main import main; main()"
    subprocess.run([sys.executable, "-P", "-c", program, *map(str, arguments)], check=True)


def make_models():
    for path in (Path(aru.__file__).parents[1] / "models").glob("*.aru"):
        shutil.copy(path, ".")
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(scratch)
        for seed in range(4):
            soundfile.write(site / f"{seed}.wav", sweeps_in_hiss(seed, 12, STARTS_S), RATE_HZ)
            labels = "".join(f"{start_s}\t{start_s + CALL_S}\twren\n" for start_s in STARTS_S)
            (site / f"{seed}.labels.txt").write_text(labels)
        run("enroll", site / "0.wav", site / "0.labels.txt", "--out", "enrolled.aru")
        run("train", site, "--from", "cnn-micro", "--steps", 20, "--hold-out", 0, "--out", "tuned.aru")
    expected = {
        path.stem: {"sha256": read_model_file(path).sha256()} for path in sorted(Path().glob("*.aru"))
    }
    for name in SCORED:
        model = aru.load_model(f"{name}.aru")
        for key, sound in {"scores": (probe(), RATE_HZ), "scores_48000": (probe_at(48_000), 48_000)}.items():
            expected[name][key] = [round(window.score, 6) for window in aru.score(model, *sound)]
    Path("expected.json").write_text(json.dumps(expected) + "\n")


def make_folders():
    Path("recorder.toml").write_text(CONFIG, encoding="utf-8")
    Path("deployments.csv").write_text(DEPLOYMENTS)
    Path("card").mkdir()
    soundfile.write("card/20240501_050000.wav", sweeps_in_hiss(0, 14, (0.2, 0.5, 9.2, 9.5)), RATE_HZ)
    run("detect", "card", "--out", "files", "--deployments", "deployments.csv", "--format", "raven")
    sound = sweeps_in_hiss(2, LIVE_S + 1, (0.3, 0.6, 10.3, 10.6)).astype(np.int32)[:, None] << 16
    microphone = SimulatedMicrophone(SimulatedClock(), lambda at_s, n: sound[round(at_s * RATE_HZ) :][:n])
    record(read_config(Path("recorder.toml")), microphone, LIVE_S, aru.load_model())
    for folder in map(Path, ("files", "live")):
        join_species(folder)
        run("audit", folder, "--clips", 4)
        run("audit", folder, "--marks", mark(folder))
    shutil.rmtree("card")


def make_doubles():
    """A recording, its FLAC and its beginning, all of which the release counted."""
    sound = sweeps_in_hiss(0, 14, (0.2, 0.5, 9.2, 9.5))
    for name, length_s in ("card/{}.wav", 14), ("card/{}.flac", 14), ("card/part/{}.wav", 5):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name.format("A_20240501_050000"), sound[: length_s * RATE_HZ], RATE_HZ)
    run("detect", "card", "--out", "doubles", "--jobs", 2)
    shutil.rmtree("card")


def join_species(folder):
    clip = folder / next(row["clip"] for row in rows(folder) if row["label"] == "bird")
    table = Path("BirdNET_CombinedTable.csv")
    table.write_text(f"{BIRDNET_HEADER}\n0.0,2.0,Troglodytes troglodytes,Eurasian Wren,0.8100,{clip}\n")
    run("species", folder, table)
    table.unlink()


def mark(folder):
    """One clip right and one wrong, and three drawn windows, in the report's own page."""
    table = Path(f"{folder}-marks.csv")
    run("report", folder)
    with chromium() as browser:
        page = browser.new_page()
        page.goto((folder / "report/index.html").resolve().as_uri())
        press(page, "r", "w")
        page.click("#show-drawn")
        page.evaluate("document.activeElement.blur()")
        press(page, "r", "w", "s")
        save_marks(page, table)
    shutil.rmtree(folder / "report")
    return table


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="survey") as scratch:
        with chdir(scratch):
            make_models()
            Path("folders").mkdir()
            with chdir("folders"):
                make_folders()
                make_doubles()
        shutil.copytree(scratch, sys.argv[1])
