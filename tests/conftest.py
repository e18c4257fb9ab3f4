import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from aru.cli.main import main
from aru.labels.collection import read_labelled
from aru.model.loading import load_model
from aru.training.clips import load_clips
from aru.training.scenes import SceneMixer
from tests.export.builds import Build
from tests.testbed.needs import DATA

RATE = 22_050

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    if not DATA.is_dir():
        terminalreporter.write_line(f"There are no recordings in {DATA}, so accuracy was not checked.")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"needs the real recordings in {DATA} (or in $ARU_DATA)")
    return DATA


@pytest.fixture
def aru(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`. Gives the exit status or error, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["aru", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Ten recordings with Audacity labels. Six have a call from 1.2 to 1.6 s."""
    folder = tmp_path_factory.mktemp("site")
    rng, time = np.random.default_rng(0), np.arange(4 * RATE) / RATE
    for index in range(10):
        call = np.sin(2 * np.pi * (3000 + 200 * index) * time + 90 * np.sin(50 * time)) * (
            abs(time - 1.4) < 0.2
        )
        soundfile.write(
            folder / f"{index}.wav", rng.normal(0, 0.003, len(time)) + 0.1 * call * (index < 6), RATE
        )
        (folder / f"{index}.labels.txt").write_text("1.2\t1.6\twren\n" if index < 6 else "0\t4\train\n")
    return folder


@pytest.fixture(scope="session")
def mixer(site):
    return SceneMixer(load_clips(read_labelled([site])))


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A model's export, made once for all the tests that ask for the same one."""

    @cache
    def build(name, target, rate_hz=32_000, **options):
        folder = tmp_path_factory.mktemp(Path(name).stem)
        return Build(folder, load_model(name).file, target, rate_hz, **options)

    return build
