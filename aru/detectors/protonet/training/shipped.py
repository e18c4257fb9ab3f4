"""Rebuild the shipped encoder from the public recordings. In a checkout:

python -m aru.detectors.protonet.training.shipped DATA
"""

import logging
import zlib
from dataclasses import replace
from pathlib import Path

import typer

from aru.detectors.protonet.training.recipe import with_bank
from aru.detectors.protonet.training.sounds import load_sounds
from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording

FOLDERS = ("nips4b", "birds", "world", "esc50", "other", "wild")
SEED = 0
EPISODES = 4500
# One species in this many is held out, by a hash of its name.
_HELD_OUT_EVERY = 16
# No recording that holds one of these is trained on, so that they can stand for a user's new species.
UNSEEN_CLASSES = frozenset(
    {
        *("Alaarv_song", "Carcan_call", "Cetcet_song", "Embcir_call", "Parcae_call"),
        *("Pasdom_call", "Phycol_song", "Serser_song", "Sylmel_call", "Turmer_call"),
    }
)


def is_held_out(recording: LabelledRecording) -> bool:
    if recording.events is not None:
        return any(event.label in UNSEEN_CLASSES for event in recording.events)
    return recording.has_bird and zlib.crc32(recording.label.encode()) % _HELD_OUT_EVERY == 0


def training_recordings(data: Path) -> list[LabelledRecording]:
    recordings = read_labelled([data / folder for folder in FOLDERS], split="train")
    return [recording for recording in recordings if not is_held_out(recording)]


def rebuild(data: Path, checkout: Path = Path()) -> None:
    """Replace models/protonet.aru, with models/protonet.md as its card."""
    from aru.detectors.protonet.training.recipe import train_encoder

    card = (checkout / "models" / "protonet.md").read_text(encoding="utf-8")
    sounds = load_sounds(training_recordings(data))
    file = with_bank(train_encoder(sounds, EPISODES, SEED), sounds, SEED)
    replace(file, card=card).write(checkout / "models" / "protonet.aru")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("aru").setLevel(logging.INFO)
    typer.run(rebuild)
