"""Lines for people: notices on standard error, detections and the summary on standard output."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from aru.results.records import Detection
from aru.text import one_line

_TALKATIVE_LIBRARIES = ("matplotlib", "tensorflow", "tf2onnx")


def say(message: object) -> None:
    print(f"aru: {one_line(str(message))}", file=sys.stderr)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def showing_notices() -> Iterator[None]:
    log, handler = logging.getLogger("aru"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    # TensorFlow's converter gives the root logger a handler, which would print each notice again.
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.propagate = True


@contextmanager
def without_library_warnings() -> Iterator[None]:
    """They are meant for programmers, who can get Python's back with PYTHONWARNINGS. Errors still show."""
    for name in _TALKATIVE_LIBRARIES:
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action=None if sys.warnoptions else "ignore"):
        yield


def detection_line(row: Detection, file: str) -> str:
    return one_line(f"{row.label} {row.score:.2f}  {row.start_s:7.1f} to {row.end_s:7.1f} s  {file}")
