"""How many of a run's recordings are known to have reached the disk.

Waiting for the disk after each file can take longer than scoring it. So a run over files waits only now and
then, and if it is cut off, the next run doubts all that came after.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from aru.errors import AruError
from aru.output import disk
from aru.output.folder import OutputFolder
from aru.output.recordings import key_of_row
from aru.output.tables import Row, Table

INTERVAL_S = 30


class Checkpoint:
    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self._path = folder.staging / "checkpoint"
        self._listed = 0
        self._saved_s = 0.0

    @contextmanager
    def listing(self, run: int) -> Iterator[None]:
        """Goes around the adding of one recording's results."""
        if not self._listed:
            self._save(run)
            disk.sync_folder(self._folder.staging)
            disk.sync_folder(self._folder.path)
        yield
        self._listed += 1
        if time.monotonic() - self._saved_s >= INTERVAL_S:
            disk.sync_drive(self._folder.path)
            self._save(run)

    def finish(self) -> None:
        if self._listed:
            disk.sync_drive(self._folder.path)
            self._path.unlink()

    @property
    def was_cut_off(self) -> bool:
        return self._path.exists()

    def doubt_the_rest(self, recordings: Table, findings: Iterable[Table]) -> None:
        """Have the later recordings scored again, and drop the rows whose recording was lost. Clips stay."""
        try:
            run, safe = map(int, self._path.read_bytes().split())
        except ValueError as error:
            raise AruError(f"{self._path} is damaged. Check the drive, and choose another --out.") from error

        def of_run(table: Table) -> Iterator[Row]:
            return (row for row in table.rows() if row["run"] == str(run))

        listed = [key_of_row(row) for row in of_run(recordings)]
        for table in findings:
            if lost := set(map(key_of_row, of_run(table))).difference(listed):
                table.rewrite(row for row in table.rows() if key_of_row(row) not in lost)
        if doubted := set(listed[safe:]):
            rows = recordings.rows()
            recordings.rewrite(row | {"complete": "0"} if key_of_row(row) in doubted else row for row in rows)

    def _save(self, run: int) -> None:
        disk.replace_text(self._path, f"{run} {self._listed}\n")
        self._saved_s = time.monotonic()
