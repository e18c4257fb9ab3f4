"""Training runs that outlast their benchmark, so that a stopped one carries on."""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, stdev

from aru.model.model_file import ModelFile, read_model_file


def kept(path: Path, train: Callable[[], ModelFile]) -> ModelFile:
    """Trains only if there is no such file. After a change of code, empty its folder."""
    if not path.exists():
        print(f"Training {path.stem}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        train().write(unfinished := path.with_suffix(".part"))
        unfinished.replace(path)
    return read_model_file(path)


def mean_and_spread(values: list[float]) -> str:
    return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")
