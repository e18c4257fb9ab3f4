"""Find a model by name or path, and load only the runtime that it needs."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from aru.errors import AruError
from aru.model.interface import SPEECH_THRESHOLD, Model
from aru.model.kinds import kind_of
from aru.model.model_file import ModelFile, read_model_file
from aru.resources import DEFAULT_MODEL, SHIPPED_ENCODERS, SHIPPED_MODELS, shipped_folder

_SPEECH_MODEL = "cnn"


class EarlierModel(NamedTuple):
    name: str
    default_threshold: float


# What earlier releases shipped, by hash. Add a model here when its successor takes its name.
EARLIER_MODELS = {
    "6489a6e3f9060ce7768dc9501e1cf99f99a52a5b24c4ed8bd4421575bde8c153": EarlierModel("cnn", 0.4),
    "0d95355174b37fe740afbcca619be90a07adb5e0ae5d43f3a9f85c6681c0baba": EarlierModel("forest", 0.47),
    "c370034b5ec470cf41aab8f09b56ca393493245f7c28c8b486d47c116489fd1c": EarlierModel("cnn", 0.45),
    "1a4fa7efd75645809c2d540e0d52fe5ada5bd7b41c140dfb84bfbd5915a9ce58": EarlierModel("cnn-micro", 0.42),
    "a457f4fbeb47de2f9bf06e6da093c71ac4fcd9c8ecc77fc6c2553936fe51a0d3": EarlierModel("forest", 0.5),
}


def load_model(model: str | Path = DEFAULT_MODEL) -> Model:
    """Load a model, which any number of threads may then share.

    Args:
        model: "cnn", "cnn-micro" or "forest", or the path of a model file.

    Raises:
        AruError: If there is no such model, or its file is damaged or of a newer aru.
    """
    if not isinstance(model, str | os.PathLike):
        raise AruError(f"A model is loaded from a name or a path, and this is {type(model).__name__}.")
    if model not in SHIPPED_MODELS and Path(model).is_file():
        return model_from(read_model_file(Path(model)))
    if model not in (*SHIPPED_MODELS, *SHIPPED_ENCODERS):
        raise AruError(f"There is no model '{model}'. Give {', '.join(SHIPPED_MODELS)} or a model file.")
    return model_from(read_model_file(shipped_path(str(model))))


def speech_model_for(model: Model) -> Model:
    """The model itself if it hears speech, or else the shipped one that listens beside it."""
    return model if SPEECH_THRESHOLD in model.file.settings else shipped_speech_model()


@cache
def shipped_speech_model() -> Model:
    return load_model(_SPEECH_MODEL)


def is_shipped(file: ModelFile) -> bool:
    return file.name in SHIPPED_MODELS and read_model_file(shipped_path(file.name)).sha256() == file.sha256()


def shipped_path(name: str) -> Path:
    return shipped_folder("models") / f"{name}.aru"


def model_from(file: ModelFile) -> Model:
    kind = kind_of(file)
    if file.kind == kind.encoder:
        raise AruError(
            f"The {kind.name} needs examples. Make a model with `aru enroll`; it runs only in Python."
        )
    model_class = getattr(kind.part("scorer"), kind.model_class)
    try:
        model: Model = model_class(file)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise AruError(f"The model '{file.name}' is damaged ({error}). Copy or train it again.") from error
    return model
