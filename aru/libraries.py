"""Loading other people's libraries: quietly, and with a clear error where an optional one is missing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import RLock

from aru.errors import AruError

# Two threads that each put back what they found would leave it silenced for good.
_STANDARD_ERROR = RLock()


@contextmanager
def importing_extra(extra: str, needed_by: str) -> Iterator[None]:
    """A missing import in here says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise AruError(
            f'{needed_by} needs {error.name}. In aru\'s folder, run: pip install ".[{extra}]"'
        ) from error


def load_tensorflow() -> None:
    """Call this before importing TensorFlow or Keras, whose start-up would bury our own messages."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN's convolutions train our networks nearly twice as fast. Only some processors get them unasked.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with without_native_messages():
        import_module("tensorflow").get_logger().setLevel("ERROR")


@contextmanager
def without_native_messages() -> Iterator[None]:
    """Silence C libraries that write to standard error and have no setting against it."""
    with _STANDARD_ERROR:
        # The null device is opened first, so that it takes the place of a standard error that is closed.
        nowhere, saved = os.open(os.devnull, os.O_WRONLY), os.dup(2)
        os.dup2(nowhere, 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            os.close(nowhere)
