"""What only Windows does, simulated. `benchmarks/windows.py` runs the rest under Wine."""

import sys

import pytest

from aru.cli.main import _run
from aru.errors import AruError
from aru.results.folder import OutputFolder
from aru.results.opening import _as_output_errors


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "argv", ["aru"])


def test_a_quote_that_a_backslash_kept_open_is_explained():
    # As Windows passes on `"D:\my card\" --out birds`.
    sys.argv += ["detect", 'D:\\my card" --out birds']
    with pytest.raises(SystemExit, match=r"Leave out the \\ after D:\\my card$"):
        _run(pytest.fail)


def test_a_file_that_excel_has_open_is_named():
    def replace():
        raise PermissionError(13, "Access is denied", "audit.csv.new", None, "audit.csv")

    with pytest.raises(SystemExit, match=r"new or audit\.csv: Access is denied\. Close any program"):
        _run(replace)


def test_so_is_one_in_an_output_folder(tmp_path):
    with (
        pytest.raises(AruError, match=r"audit\.csv: Access is denied\. Close any program"),
        _as_output_errors(OutputFolder(tmp_path)),
    ):
        raise PermissionError(13, "Access is denied", "audit.csv")
