"""Lines for people: notices on standard error, detections and the summary on standard output."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aru.results.records import Detection
from aru.results.run import Totals
from aru.results.text import one_line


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
    try:
        yield
    finally:
        log.removeHandler(handler)


def detection_line(row: Detection, file: str) -> str:
    return one_line(f"{row.label} {row.score:.2f}  {row.start_s:7.1f} to {row.end_s:7.1f} s  {file}")


def summary_line(totals: Totals, wrote_clips: bool) -> str:
    kept, saved = ("kept", "saved") if wrote_clips else ("would keep", "would save")
    saved_bytes = max(0, totals.heard_bytes - totals.kept_bytes)
    return (
        f"Heard {_duration(totals.heard_s)}, {kept} {_duration(totals.kept_s)} in {totals.segments:,} "
        f"segment{'s' * (totals.segments != 1)}, {saved} {_size(saved_bytes)} of {_size(totals.heard_bytes)} "
        f"({saved_bytes / totals.heard_bytes:.0%})."
    )


def muted_line(totals: Totals) -> str:
    return f"Muted {_duration(totals.muted_s)} of what was heard, as speech."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _size(size_bytes: float) -> str:
    if size_bytes < 1e6:
        return f"{size_bytes / 1e3:.0f} kB"
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes < 1e9 else f"{size_bytes / 1e9:.1f} GB"
