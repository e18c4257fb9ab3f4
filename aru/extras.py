"""Import what only an optional extra installs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from aru.errors import AruError


@contextmanager
def importing_extra(extra: str, needed_by: str) -> Iterator[None]:
    """Imports in here are quiet, and a missing one says what to install."""
    # Read when TensorFlow loads. Its start-up chatter would bury our own messages.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        yield
    except ModuleNotFoundError as error:
        raise AruError(
            f'{needed_by} needs {error.name}. In aru\'s folder, run: pip install ".[{extra}]"'
        ) from error
