"""Keeping room on the disk for the ledger and tables, which matter more than one more clip."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from aru.results.folder import OutputFolder

# Enough for the ledger and tables of a busy season.
_DEFAULT_RESERVE_BYTES = 500_000_000
_MAX_DEFAULT_RESERVE_SHARE = 0.1
# With less, the next row may not fit either, and its failure says so.
_MIN_LOGGING_BYTES = 2**14

log = logging.getLogger(__name__)


def reserve_bytes(path: Path, reserve_mb: float | None) -> float:
    if reserve_mb is not None:
        return reserve_mb * 1e6
    return default_reserve_bytes(shutil.disk_usage(path).total)


def default_reserve_bytes(disk_bytes: float) -> float:
    return min(_DEFAULT_RESERVE_BYTES, _MAX_DEFAULT_RESERVE_SHARE * disk_bytes)


class Space:
    """`make_room`, if given, is asked for the bytes that are needed and those that are wanted."""

    def __init__(
        self, path: Path, reserve_mb: float | None, make_room: Callable[[float, float], None] | None = None
    ) -> None:
        self.is_full = False
        self._path, clips = path, OutputFolder(path).clips
        # The clips may be a link to another drive, and then both need room.
        self._places = (path, clips) if clips.is_symlink() else (path,)
        self._reserve_bytes = reserve_bytes(path, reserve_mb)
        self._make_room = make_room

    def free_bytes(self) -> int:
        return min(shutil.disk_usage(place).free for place in self._places)

    def has_room(self, size_bytes: int) -> bool:
        # Once full, wait for real room, or each freed block would become a scrap of a clip.
        needed_bytes = self._reserve_bytes * (1.1 if self.is_full else 1) + size_bytes
        if self._make_room and not self.is_full and (short_bytes := needed_bytes - self.free_bytes()) > 0:
            self._make_room(short_bytes + 0.1 * self._reserve_bytes, short_bytes + self._reserve_bytes)
        was_full, self.is_full = self.is_full, self.free_bytes() < needed_bytes
        if self.is_full and not was_full and self.free_bytes() >= _MIN_LOGGING_BYTES:
            log.warning(
                "The disk of %s is nearly full. Detections are still logged, but their audio is not kept. "
                "Free some space, or change the card.",
                self._path,
            )
        elif was_full and not self.is_full:
            log.info("There is room again, and audio is being kept.")
        return not self.is_full
