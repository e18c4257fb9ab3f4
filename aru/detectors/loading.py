"""Find a model by name or path, and load only the runtime that it needs."""

from pathlib import Path

from aru.detectors.kinds import kind_of
from aru.detectors.model import Model
from aru.detectors.model_file import ModelFile, read_model_file
from aru.errors import AruError
from aru.resources import shipped_folder

# These name files in models/, each of which says what kind it is.
DEFAULT_MODEL = "cnn"
SHIPPED_MODELS = ("cnn", "cnn-micro", "forest")
SHIPPED_ENCODERS = ("protonet",)


def load_model(model: str | Path = DEFAULT_MODEL) -> Model:
    """Load a shipped model by its name, or any model by its path."""
    if model not in SHIPPED_MODELS and Path(model).is_file():
        return model_from(read_model_file(Path(model)))
    if model not in (*SHIPPED_MODELS, *SHIPPED_ENCODERS):
        raise AruError(f"There is no model '{model}'. Give {', '.join(SHIPPED_MODELS)} or a model file.")
    return model_from(read_model_file(shipped_path(str(model))))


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
