"""The models and folders that ship with the package."""

from pathlib import Path

# These name files in models/, each of which says what kind it is.
DEFAULT_MODEL = "cnn"
SHIPPED_MODELS = ("cnn", "cnn-micro", "forest")
SHIPPED_ENCODERS = ("protonet",)


def shipped_folder(name: str) -> Path:
    """A wheel carries these folders inside the package; a checkout has them beside it."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
