"""The ledger's SQLite file: opening it safely, bringing it up to date, and committing to it."""

import errno
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from aru.results.folder import FOLDER_FORMAT
from aru.results.records import timestamp_after

LedgerRow = TypeVar("LedgerRow", bound=NamedTuple)

# A recorder commits every few seconds, and each commit writes whole pages to its card.
_PAGE_BYTES = 1_024
_UPGRADABLE_FORMAT = 2
_STEPS_BETWEEN_SIGNS_OF_LIFE = 20_000


class DamagedLedger(Exception):
    """It cannot be trusted, and must be built again from the tables and clips."""


def shows_damage(error: BaseException) -> bool:
    """Whether the error shows a damaged ledger, and not a disk that is full, locked or gone."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    # Python gives no code for a cell that should be text and is not.
    is_garbled = isinstance(error, sqlite3.OperationalError) and not code
    return (
        is_garbled
        or isinstance(error, DamagedLedger)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    )


class Database:
    """Changes gather in one transaction until `commit`. Raises sqlite3.Error."""

    def __init__(self, path: Path, on_busy: Callable[[], None] | None = None) -> None:
        self._path = path
        self._on_busy = on_busy
        self._open_rows: dict[str, int] = {}
        try:
            self._take_hold()
        except BaseException as error:
            self.close()
            # SQLite reports a missing table, and some damage to the schema, with its generic error code.
            is_plain = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_ERROR
            if is_plain or isinstance(error, UnicodeDecodeError) or shows_damage(error):
                raise DamagedLedger(error) from error
            raise

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path)
        connection.set_progress_handler(self._on_busy, _STEPS_BETWEEN_SIGNS_OF_LIFE)
        connection.create_function("timestamp_after", 2, timestamp_after)
        return connection

    def _take_hold(self) -> None:
        # In exclusive mode, WAL needs no shared memory, which network drives lack and a pulled drive breaks.
        self.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        self.is_new = not self.value("SELECT count(*) FROM sqlite_master")
        version = self.value("PRAGMA user_version")
        self.is_upgraded = not self.is_new and version == _UPGRADABLE_FORMAT
        if not self.is_new:
            if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
                raise DamagedLedger(verdict.splitlines()[-1])
            if version not in (_UPGRADABLE_FORMAT, FOLDER_FORMAT):
                raise DamagedLedger(f"it claims version {version}")
        for setting in "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON":
            self.execute(f"PRAGMA {setting}")
        self._inode = self._path.stat().st_ino
        if self.is_new or self.is_upgraded:
            # Left uncommitted, so that a ledger is either whole, with all that was imported, or as it was.
            self._connection.executescript(f"BEGIN; {_script('schema' if self.is_new else 'upgrade')}")
        # Raises if a table has been dropped, or this is some other database.
        for table in re.findall(r"CREATE TABLE (\w+)", _script("schema")):
            self.execute(f"SELECT 1 FROM {table} LIMIT 0")

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def define(self, name: str, function: Callable[[str], str]) -> None:
        self._connection.create_function(name, 1, function)

    def value(self, sql: str, *values: object) -> Any:
        """The first cell, or None if there is no row."""
        rows = self.execute(sql, *values).fetchall()
        return rows[0][0] if rows else None

    def select(
        self, kind: type[LedgerRow], table: str, where: str = "1", *values: object
    ) -> Iterator[LedgerRow]:
        sql = f"SELECT {', '.join(kind._fields)} FROM {table} WHERE {where}"
        return map(kind._make, self.execute(sql, *values))

    def add(self, table: str, row: NamedTuple) -> None:
        """It takes the place of the table's open row, if there is one."""
        sql = f"REPLACE INTO {table} (rowid, {', '.join(row._fields)}) VALUES (?{', ?' * len(row)})"
        rowid = self.execute(sql, self._open_rows.pop(table, None), *row).lastrowid
        if rowid and getattr(row, "is_open", False):
            self._open_rows[table] = rowid

    def check_present(self) -> None:
        """A file that is open can still be written after it, its folder or its drive has gone."""
        if not self._path.exists() or self._path.stat().st_ino != self._inode:
            raise OSError(
                errno.ENODEV, "the ledger, its folder or its drive has gone", str(self._path.parent)
            )

    def commit(self) -> None:
        self.check_present()
        self._connection.commit()

    def rollback(self) -> None:
        self._connection.rollback()

    def finish(self) -> None:
        """Leave one plain file, which can be copied alone and read from a locked card."""
        self.commit()
        self.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        """A later query opens the file again, so a reader of many ledgers need not keep them all open."""
        if connection := self.__dict__.pop("_connection", None):
            connection.close()


def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text()
