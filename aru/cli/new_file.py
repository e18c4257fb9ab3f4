"""The check that comes before long work whose result is one file."""

import os
from pathlib import Path

from aru.errors import AruError

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def check_new(out: Path, option: str = "--out") -> None:
    if out.exists():
        raise AruError(f"{out} exists already. Choose another {option}, or remove it.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise AruError(f"Cannot write in {out.parent}. Create the folder, or choose another {option}.")


def check_new_plot(plot: Path) -> None:
    if plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise AruError(f"Cannot draw to {plot}. End its name with one of {', '.join(_PLOT_SUFFIXES)}.")
    check_new(plot, "--plot")
