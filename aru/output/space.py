"""Keeping room on the disk for the tables, which matter more than one more clip."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from aru.output import disk
from aru.output.folder import OutputFolder
from aru.output.tables import Row, Table

# Enough for the tables of a busy season.
_DEFAULT_RESERVE_BYTES = 500_000_000
_MAX_DEFAULT_RESERVE_SHARE = 0.1

log = logging.getLogger(__name__)


def reserve_bytes(path: Path, reserve_mb: float | None) -> float:
    if reserve_mb is not None:
        return reserve_mb * 1e6
    return min(_DEFAULT_RESERVE_BYTES, _MAX_DEFAULT_RESERVE_SHARE * shutil.disk_usage(path).total)


class Space:
    """Without the table of detections, it can only look."""

    def __init__(
        self,
        folder: OutputFolder,
        reserve_mb: float | None,
        table: Table | None = None,
        may_delete: bool = False,
    ) -> None:
        self.is_full = False
        self._folder = folder
        self._reserve_bytes = reserve_bytes(folder.path, reserve_mb)
        self._deletable = table if may_delete else None
        # While this exists, rows may name clips that have been deleted.
        self._rewritten = folder.detections.with_suffix(".csv.new")
        if table and self._rewritten.exists():
            self._forget_deleted(table)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder.path).free

    def has_room(self, size_bytes: int) -> bool:
        # Once full, wait for real room, or each freed block would become a scrap of a clip.
        needed_bytes = self._reserve_bytes * (1.1 if self.is_full else 1) + size_bytes
        if self._deletable and not self.is_full and self.free_bytes() < needed_bytes:
            self._delete_oldest(self._deletable, needed_bytes + self._reserve_bytes)
        was_full, self.is_full = self.is_full, self.free_bytes() < needed_bytes
        if self.is_full and not was_full:
            log.warning(
                "The disk of %s is nearly full. Detections are still logged, but their audio is not kept. "
                "Free some space, or change the card.",
                self._folder.path,
            )
        elif was_full and not self.is_full:
            log.info("There is room again, and audio is being kept.")
        return not self.is_full

    def _delete_oldest(self, table: Table, wanted_bytes: float) -> None:
        """By the order of the rows, which no step of the clock can change."""
        self._rewritten.touch()
        disk.sync_folder(self._folder.path)
        deleted = 0
        for row in table.rows():
            if self.free_bytes() >= wanted_bytes:
                break
            deleted += self._folder.delete_clip(row["clip"])
        self._forget_deleted(table)
        if deleted:
            log.warning("The disk was nearly full, so the %d oldest clips were deleted, as set.", deleted)

    def _forget_deleted(self, table: Table) -> None:
        """The rows stay, with no clip."""

        def rows() -> Iterator[Row]:
            is_past_deleted = False
            for row in table.rows():
                is_past_deleted = is_past_deleted or (self._folder.path / row["clip"]).is_file()
                yield row if is_past_deleted else row | {"clip": ""}

        table.rewrite(rows(), self._rewritten)
