"""Bird detection for autonomous recording units."""

from importlib import import_module
from typing import TYPE_CHECKING

from aru.errors import AruError

if TYPE_CHECKING:
    from aru.model.loading import load_model
    from aru.pipeline.api import Segment, score, segments
    from aru.pipeline.scoring import Window

    __version__: str

__all__ = ["AruError", "Segment", "Window", "load_model", "score", "segments"]

_MODULE_OF = {
    "load_model": "aru.model.loading",
    "score": "aru.pipeline.api",
    "segments": "aru.pipeline.api",
    "Segment": "aru.pipeline.api",
    "Window": "aru.pipeline.scoring",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `import aru` does not cost every command NumPy's start-up."""
    if name == "__version__":
        return import_module("importlib.metadata").version("aru")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'aru' has no attribute '{name}'")
    return getattr(import_module(_MODULE_OF[name]), name)
