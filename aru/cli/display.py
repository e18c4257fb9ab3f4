"""The live line on a terminal: a progress bar for recordings, a level and score for a source with no end."""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from aru.audio.samples import to_floats
from aru.audio.source import Source
from aru.pipeline.loop import Heard, Scored
from aru.text import one_line

if TYPE_CHECKING:
    from rich.progress import Progress

_FLOOR_DBFS = -90

_Item = TypeVar("_Item")


class Display:
    """Shows nothing, as suits a log or a pipe."""

    def show(self, index: int, source: Source, event: Heard | Scored) -> None:
        """Take an event of the source at this place in the run."""

    def finish(self, index: int, name: str) -> None:
        """The source at this place is done."""


class _Bar(Display):
    def __init__(self, progress: "Progress", sources: int) -> None:
        self._progress = progress
        self._sources = sources
        self._task = progress.add_task("", total=sources)

    def show(self, index: int, source: Source, event: Heard | Scored) -> None:
        if isinstance(event, Scored):
            share = min(1, event.window.end_s * source.format.rate_hz / (source.frames or math.inf))
            self._update(index, source.name, share)

    def finish(self, index: int, name: str) -> None:
        self._update(index, name, 1)

    def _update(self, index: int, name: str, share: float) -> None:
        description = f"{index + 1}/{self._sources} {one_line(name)[-36:]}"
        self._progress.update(self._task, completed=index + share, description=description)


class _Meter(Display):
    def __init__(self, progress: "Progress") -> None:
        self._progress = progress
        self._task = progress.add_task("level", total=-_FLOOR_DBFS, score="")

    def show(self, index: int, source: Source, event: Heard | Scored) -> None:
        if isinstance(event, Scored):
            self._progress.update(
                self._task, score=f"score {event.window.score:.2f} {'keep' * event.flagged:4}"
            )
        else:
            peak = float(np.abs(to_floats(event.samples)).max(initial=0))
            dbfs = 20 * math.log10(peak) if peak > 0 else -math.inf
            # A full bar would count as finished, and stop the clock.
            filled = min(max(dbfs, _FLOOR_DBFS), -0.1) - _FLOOR_DBFS
            self._progress.update(self._task, completed=filled, description=f"level {dbfs:4.0f} dBFS")


@contextmanager
def open_display(sources: int, live: bool) -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield Display()
        return
    # Rich is slow to import, and only a terminal needs it.
    from rich import progress as rich
    from rich.console import Console

    meter = (rich.TextColumn("{task.fields[score]}"), rich.TimeElapsedColumn())
    bar = (rich.TaskProgressColumn(), rich.TimeRemainingColumn())
    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        *(meter if live else bar),
        console=Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        yield _Meter(progress) if live else _Bar(progress, sources)


def with_progress(items: Sequence[_Item], doing: str) -> Iterable[_Item]:
    """Shows a bar on a terminal while the items are gone through."""
    # Rich is slow to import, and a run with no terminal does not need it.
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, doing, console=console, transient=True, disable=not console.is_terminal)
