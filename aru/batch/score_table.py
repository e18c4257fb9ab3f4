"""The table with a row per window, which --scores asks for."""

import csv
import itertools
import os
from contextlib import AbstractContextManager
from pathlib import Path

from aru import text
from aru.errors import AruError


class ScoreTable(AbstractContextManager["ScoreTable"]):
    """Writes the table. One that `waits` gets its name only when whole, so the same command can resume."""

    def __init__(self, path: Path, waits: bool = False) -> None:
        _check_is_free(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.is_whole = True
        self._path = path
        self._draft = path.with_name(f"{path.name}.unfinished") if waits else path
        self._file = self._draft.open("w" if waits else "x", encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._has_rows = False
        self._writer.writerow(("file", "start_s", "end_s", "score", "flagged"))

    def add(self, file: str, start_s: float, end_s: float, score: float, flagged: bool) -> None:
        self._writer.writerow(
            (text.path_cell(file), text.seconds(start_s), text.seconds(end_s), f"{score:.6f}", int(flagged))
        )
        self._has_rows = True

    def add_table(self, path: Path) -> None:
        with path.open(encoding="utf-8", newline="") as file:
            self._file.writelines(itertools.islice(file, 1, None))
        self._has_rows = True

    def flush(self) -> None:
        self._file.flush()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """A run that scored nothing leaves no table to stand in the way of the next try."""
        self._file.close()
        if not self._has_rows:
            self._draft.unlink()
        elif self._draft != self._path and self.is_whole and not error_type:
            _check_is_free(self._path)
            self._draft.rename(self._path)


def _check_is_free(path: Path) -> None:
    if os.path.lexists(path):
        raise AruError(f"{path} exists, and aru overwrites nothing. Give --scores a new file name.")
