"""What some tests need from the machine. Without it they skip, except in CI, where they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("ARU_DATA", ROOT.parent / "shared" / "data"))


def need(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_program(program, package):
    need(shutil.which(program), f"needs {program}, from the system package {package}")
