"""Exports that are built and run as a user would, with `make`."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from aru.cost.cortex_m4 import PACKAGES, missing_tools
from aru.export.folder import export
from aru.export.options import Codegen, ExportTarget
from tests.testbed.needs import need, need_program

SANITISED = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# No shipped model has this front end, and users' own do.
PCEN_CNN = str(Path(__file__).parents[1] / "released/0.1.0/cnn.aru")
LARGEST_GAP = 0.12

each_model = pytest.mark.parametrize(
    "name", ["forest", "cnn", "cnn-micro", pytest.param(PCEN_CNN, id="pcen")]
)


def assert_scores_agree(scores, expected, mean_gap=0.01, largest_gap=LARGEST_GAP):
    """A small mean alone would hide a few windows that are far out."""
    gaps = np.abs(scores - expected)
    print(f"Mean difference {gaps.mean():.4f}, largest {gaps.max():.3f}")
    assert gaps.mean() <= mean_gap and gaps.max() <= largest_gap


class Build:
    """`driver` is a C file of this folder, to take the place of the program that `make run` runs."""

    def __init__(
        self, folder, file, target, rate_hz=32_000, flags="-O2", driver=None, codegen="table", **more
    ):
        need_program("make", "make")
        if target == "cortex-m4":
            need(not missing_tools(), f"needs the system packages {PACKAGES}")
        else:
            need_program("cc", "gcc")
        self.folder, self._flags = folder, f"CFLAGS={flags} -Werror"
        export(file, ExportTarget(target), rate_hz, folder, Codegen(codegen), **more)
        if driver:
            shutil.copy(Path(__file__).with_name(driver), folder / "programs/score.c")

    def try_make(self, *arguments):
        command = ["make", "-s", self._flags, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def make(self, *arguments):
        done = self.try_make(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def run(self, path, *arguments):
        """The rows of numbers that the program prints for a file."""
        text = self.make("run", f"WAV={path}", *arguments)
        return np.loadtxt(io.StringIO(text), delimiter=",", ndmin=2) if text else np.empty((0, 0))

    def run_on(self, array, *arguments):
        array.tofile(self.folder / "input.bin")
        return self.run("input.bin", *arguments)
