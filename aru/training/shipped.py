"""Rebuild a shipped model from the public recordings. In a checkout:

python -m aru.training.shipped forest|cnn DATA
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Literal

import typer

from aru.detectors.kinds import kind_named
from aru.labels.collection import read_labelled
from aru.labels.recording import Recording
from aru.training.clips import load_clips
from aru.training.scenes import SceneMixer

FOLDERS = ("nips4b", "birds", "esc50", "other", "park")
SEED = 0
KIND_OF = {"forest": "forest", "cnn": "cnn"}
# A forest's steps are scenes.
STEPS = {"forest": 12_000, "cnn": 12_000}
# Chosen in runs that held out a quarter of the training recordings. The shipped models then train on all.
THRESHOLDS = {"forest": 0.47, "cnn": 0.4}

# Outdoor sounds come up more often than household ones, and those most like birds come up most.
EMPHASIS = {
    "crickets": 5.0,
    "frog": 5.0,
    "summer-night": 3.0,
    # The park clips are model-labelled, and their "none" can hold faint birds.
    "none": 0.6,
    **dict.fromkeys(("rain", "wind", "speech", "dog", "water_drops", "insects"), 2.0),
    **dict.fromkeys(("sheep", "cow", "footsteps", "church_bells", "train", "chainsaw", "siren"), 1.5),
}


def training_recordings(data: Path) -> list[Recording]:
    return read_labelled([data / folder for folder in FOLDERS], split="train")


def rebuild(name: Literal["forest", "cnn"], data: Path, checkout: Path = Path()) -> None:
    """Replace models/NAME.aru, with models/NAME.md as its card."""
    card = (checkout / "models" / f"{name}.md").read_text(encoding="utf-8")
    mixer = SceneMixer(load_clips(training_recordings(data)), EMPHASIS)
    file = kind_named(KIND_OF[name]).part("training").rebuild(name, mixer, STEPS[name], SEED, checkout)
    replace(file, name=name, threshold=THRESHOLDS[name], card=card).write(checkout / "models" / f"{name}.aru")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("aru").setLevel(logging.INFO)
    typer.run(rebuild)
