"""Rebuild the shipped encoder from the public recordings. In a checkout:

python -m aru.training.protonet.shipped DATA
"""

import logging
from dataclasses import replace
from pathlib import Path

import typer

from aru.detectors.protonet.training.sounds import load_sounds
from aru.labels.collection import read_labelled
from aru.labels.recording import Recording

FOLDERS = ("nips4b", "birds", "esc50")
SEED = 0
EPISODES = 3000
# No recording that holds one of these is trained on, so that they can stand for a user's new species.
UNSEEN_CLASSES = frozenset(
    {
        *("Alaarv_song", "Carcan_call", "Cetcet_song", "Embcir_call", "Parcae_call"),
        *("Pasdom_call", "Phycol_song", "Serser_song", "Sylmel_call", "Turmer_call"),
    }
)


def training_recordings(data: Path) -> list[Recording]:
    return [
        recording
        for recording in read_labelled([data / folder for folder in FOLDERS], split="train")
        if not any(event.label in UNSEEN_CLASSES for event in recording.events or ())
    ]


def rebuild(data: Path, checkout: Path = Path()) -> None:
    """Replace models/protonet.aru, with models/protonet.md as its card."""
    from aru.detectors.protonet.training.recipe import train_encoder

    card = (checkout / "models" / "protonet.md").read_text(encoding="utf-8")
    file = train_encoder(load_sounds(training_recordings(data)), EPISODES, SEED)
    replace(file, card=card).write(checkout / "models" / "protonet.aru")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("aru").setLevel(logging.INFO)
    typer.run(rebuild)
