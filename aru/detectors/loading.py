"""Find a model by name or path, and load only the runtime that it needs."""

from importlib import import_module
from pathlib import Path

from aru.detectors.model import Model
from aru.detectors.model_file import ModelFile, read_model_file
from aru.errors import AruError
from aru.resources import shipped_folder

DEFAULT_MODEL = "cnn"
SHIPPED_MODELS = ("cnn", "forest")
# The protonet before it is given examples.
ENCODER_KIND = "protonet-encoder"
_CLASS_OF_KIND = {"forest": "Forest", "cnn": "Cnn", "waveform_cnn": "WaveformCnn", "protonet": "Protonet"}
_NEEDS_EXAMPLES = "The protonet needs examples. Make a model with `aru enroll`; it runs only in Python."


def load_model(model: str | Path = DEFAULT_MODEL) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    if model in SHIPPED_MODELS:
        return model_from(read_model_file(shipped_folder("models") / f"{model}.aru"))
    if not Path(model).is_file():
        if model == "protonet":
            raise AruError(_NEEDS_EXAMPLES)
        raise AruError(f"There is no model '{model}'. Give {', '.join(SHIPPED_MODELS)} or a model file.")
    return model_from(read_model_file(Path(model)))


def model_from(file: ModelFile) -> Model:
    if file.kind == ENCODER_KIND:
        raise AruError(_NEEDS_EXAMPLES)
    if file.kind not in _CLASS_OF_KIND:
        raise AruError(f"The model '{file.name}' is of an unknown kind, '{file.kind}'. Upgrade aru.")
    model_class = getattr(import_module(f"aru.detectors.{file.kind}"), _CLASS_OF_KIND[file.kind])
    try:
        model: Model = model_class(file)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise AruError(f"The model '{file.name}' is damaged ({error}). Copy or train it again.") from error
    return model
