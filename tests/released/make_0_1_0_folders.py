"""Make the output folders of aru 0.1.0, and the ids that its report gave their rows, with its own code:

PYTHONPATH=CHECKOUT python tests/released/make_0_1_0_folders.py NEW_FOLDER
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import soundfile
from aru.output.merging import Merger
from aru.report.folders import find_folders
from sounds import RATE_HZ, sweeps_in_hiss
from tests.simulated import SimulatedClock, SimulatedMicrophone, record

import aru
from aru.cli.main import main
from aru.config import read_config
from aru.report.season import read_season

CONFIG = """format_version = 1
site = "Étang"
name = "oak"

[storage]
out = "live"
clips = "flac"
"""
POWER_CUT_S = 12


def in_child(work):
    """So that it can die as a killed run does."""
    if not os.fork():
        try:
            work()
        finally:
            os._exit(0)
    os.wait()


def detect(*arguments):
    sys.argv = ["aru", "detect", *arguments, "--config", "recorder.toml", "--jobs", "1"]
    main()


def detect_until_the_merge():
    Merger._add = lambda *_: os._exit(0)
    detect("card", "--out", "killed")


def record_until_the_power_cut():
    sound = (
        sweeps_in_hiss(2, POWER_CUT_S, (0.3, 0.6, 7.6, 8.1, 8.6, 9.1, 9.6)).astype(np.int32)[:, None] << 16
    )

    def sound_at(at_s, frames):
        if at_s >= POWER_CUT_S:
            os._exit(0)
        return sound[round(at_s * RATE_HZ) :][:frames]

    microphone = SimulatedMicrophone(SimulatedClock(), sound_at)
    record(read_config(Path("recorder.toml")), microphone, 60, aru.load_model())


def make():
    Path("recorder.toml").write_text(CONFIG, encoding="utf-8")
    Path("card").mkdir()
    soundfile.write("card/20240501_050000.wav", sweeps_in_hiss(0, 4, (0.2, 0.5)), RATE_HZ)
    in_child(lambda: detect("card", "--out", "files", "--format", "raven"))
    in_child(detect_until_the_merge)
    in_child(record_until_the_power_cut)
    shutil.rmtree("card")
    seasons = {name: read_season(find_folders([Path(name)])) for name in ("files", "live")}
    ids = {name: [finding.id for finding in season.detections] for name, season in seasons.items()}
    Path("ids.json").write_text(json.dumps(ids, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="survey") as scratch:
        with chdir(scratch):
            make()
        shutil.copytree(scratch, sys.argv[1])
