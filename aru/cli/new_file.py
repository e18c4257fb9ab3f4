"""The check that comes before long work whose result is one file."""

import os
from pathlib import Path

from aru.errors import AruError


def check_new(out: Path, option: str = "--out") -> None:
    if out.exists():
        raise AruError(f"{out} exists already. Choose another {option}, or remove it.")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise AruError(f"Cannot write in {out.parent}. Create the folder, or choose another {option}.")
