import sys

import pytest
from hypothesis import settings

from aru.cli.main import main
from tests.needs import DATA, need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    need(DATA.is_dir(), f"needs the real recordings in {DATA} (or in $ARU_DATA)")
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
