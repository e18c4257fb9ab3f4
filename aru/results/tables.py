"""The CSV tables, which are views of the ledger: written from it, and never read for their rows."""

import codecs
import logging
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

from aru.results import disk
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.records import Bookmark
from aru.results.views import COLUMNS, line

_BLOCK_BYTES = 2**16

log = logging.getLogger(__name__)


class Table:
    """Grows as the ledger does. A file that holds anything else is set aside and written afresh."""

    def __init__(self, name: str, folder: OutputFolder, ledger: Ledger) -> None:
        self.path = folder.path / f"{name}.csv"
        self._name = name
        self._folder = folder
        self._ledger = ledger
        self._bookmark = self._saved = ledger.tables.bookmark(name)
        # Otherwise it is made with its first row. Species are lost with the ledger, so their table is left.
        is_there = self.path.exists() and name != "species"
        self.is_wanted = name == "detections" or bool(self._bookmark.size_bytes) or is_there
        self.was_set_aside = self._is_blocked = False
        self._left_as: tuple[int, int] | None = None

    @property
    def is_outdated(self) -> bool:
        return bool(self._bookmark.is_outdated)

    def outdate(self) -> None:
        """Call in the transaction that changes or deletes rows."""
        self._bookmark = self._bookmark._replace(is_outdated=1)
        self.save_bookmark()

    def save_bookmark(self) -> None:
        if self._bookmark != self._saved:
            self._ledger.tables.save_bookmark(self._bookmark)
            self._saved = self._bookmark

    def update(self) -> None:
        """Call after a commit."""
        self.is_wanted = self.is_wanted or any(self._lines(Bookmark(self._name, size_bytes=1)))
        if not self.is_wanted:
            return
        try:
            is_untouched = bool(self._left_as) and self._left_as == self._status()
            is_ours = is_untouched or self._is_ours()
            if not is_ours or self.is_outdated or not self._append(is_untouched):
                self._rewrite(is_ours)
            self._left_as, self._is_blocked = self._status(), False
        except PermissionError:
            if not self._is_blocked:
                log.warning(
                    f"{self.path} is locked, perhaps by Excel, and lacks the latest results. They are safe "
                    "in the ledger. Close it, and this run or the next will bring it up to date."
                )
            self._left_as, self._is_blocked = None, True

    def _status(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_size, status.st_mtime_ns) if status else None

    def _is_ours(self) -> bool:
        """Whether it holds what the bookmark says, and after that only rows of the ledger."""
        bookmark, crc = self._bookmark, 0
        if not bookmark.size_bytes or not self.path.exists():
            return False
        with self.path.open("rb") as file:
            for done in range(0, bookmark.size_bytes, _BLOCK_BYTES):
                crc = zlib.crc32(file.read(min(_BLOCK_BYTES, bookmark.size_bytes - done)), crc)
            return crc == bookmark.crc and _holds_no_more(file, (line for _, line in self._lines(bookmark)))

    def _append(self, is_untouched: bool) -> bool:
        if is_untouched and not any(self._lines(self._bookmark)):
            return True
        with self.path.open("r+b") as file:
            if not (bookmark := self._write(file, self._bookmark)):
                return False
        self._bookmark = bookmark
        # The bookmark is not saved at every row, since that would wear a recorder's card.
        if bookmark.size_bytes - self._saved.size_bytes > _BLOCK_BYTES:
            self.save_bookmark()
        return True

    def _rewrite(self, is_ours: bool) -> None:
        draft = self.path.with_name(f".{self.path.name}.new")
        try:
            with draft.open("w+b") as new:
                bookmark = self._write(new, Bookmark(self._name)) or self._write(
                    new, Bookmark(self._name, has_bom=1)
                )
                assert bookmark
                if not is_ours and self.path.exists():
                    new.seek(0)
                    with self.path.open("rb") as old:
                        is_ours = _holds_no_more(old, new)
            if not is_ours and self.path.exists():
                aside, self.was_set_aside = self._folder.set_aside(self.path), True
                if not self._ledger.is_new:
                    log.warning(f"{self.path} had been changed, so it was written afresh. Yours is {aside}.")
            if self._ledger.is_unattended:
                # On exFAT, a power cut during a rename over a file can leave two of one name.
                self.path.unlink(missing_ok=True)
                disk.sync_folder(self.path.parent)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        disk.sync_folder(self.path.parent)
        self._bookmark = bookmark
        self.save_bookmark()
        self._ledger.commit()

    def _write(self, file: BinaryIO, bookmark: Bookmark) -> Bookmark | None:
        """All that follows the bookmark. None if that needs a byte order mark that the file lacks."""
        last_row, crc = bookmark.last_row, bookmark.crc
        file.seek(bookmark.size_bytes)
        for row, content in self._lines(bookmark):
            if not (bookmark.has_bom or content.isascii()):
                return None
            file.write(content)
            last_row, crc = row, zlib.crc32(content, crc)
        size_bytes = file.truncate()
        disk.sync(file)
        return bookmark._replace(last_row=last_row, size_bytes=size_bytes, crc=crc)

    def _lines(self, after: Bookmark) -> Iterator[tuple[int, bytes]]:
        """With the number of each one's row in the ledger."""
        if not after.size_bytes:
            yield 0, codecs.BOM_UTF8 * after.has_bom + line(COLUMNS[self._name].split())
        yield from self._ledger.tables.lines(self._name, after.last_row)


def with_bom_for_excel(table: bytes) -> bytes:
    """Excel needs the byte order mark to show accents."""
    return table if table.isascii() else codecs.BOM_UTF8 + table


def _holds_no_more(file: BinaryIO, lines: Iterable[bytes]) -> bool:
    """Whether the rest of the file is these lines, or as much of them as a power cut left, and then zeros."""
    for expected in lines:
        if (found := file.read(len(expected))) != expected:
            if not expected.startswith(found.rstrip(b"\0")):
                return False
            break
    return not any(block.strip(b"\0") for block in iter(partial(file.read, _BLOCK_BYTES), b""))
