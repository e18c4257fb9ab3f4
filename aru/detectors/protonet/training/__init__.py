"""Train the protonet's encoder in episodes, in TensorFlow, and export it to ONNX."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aru.detectors.protonet.training.recipe import with_bank
from aru.detectors.protonet.training.sounds import load_sounds
from aru.labels.collection import read_labelled
from aru.labels.dcase import read_training_set
from aru.labels.recording import LabelledRecording
from aru.libraries import load_tensorflow
from aru.model.model_file import ModelFile
from aru.training.plan import Plan

EPISODES = 1000


def train(plan: Plan) -> ModelFile:
    recordings = _read_recordings(plan.paths, plan.split)
    load_tensorflow()
    from aru.detectors.protonet.training.recipe import train_encoder

    sounds, episodes = load_sounds(recordings, plan.channel or 1), plan.steps or EPISODES
    classes = {mark.label for sound in sounds for mark in sound.utterances} - {""}
    card = (
        f"A protonet encoder, trained for {episodes} episodes with seed {plan.seed} on {len(sounds)} "
        f"recordings, which hold {len(classes)} timed classes.\n"
        "Judge it on other classes with `aru fewshot --encoder`.\n"
    )
    file = with_bank(train_encoder(sounds, episodes, plan.seed), sounds, plan.seed)
    return replace(file, name=plan.name, card=card)


def _read_recordings(paths: Sequence[Path], split: str | None) -> list[LabelledRecording]:
    """Folders in the DCASE Task 5 layout, and whatever the other models train on."""
    dcase = {path: read_training_set(path) if path.is_dir() else [] for path in paths}
    others = [path for path in paths if not dcase[path]]
    return [recording for recordings in dcase.values() for recording in recordings] + read_labelled(
        others, split
    )
