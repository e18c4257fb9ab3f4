"""Read a text table as people save it, whatever its delimiter, title rows or letter case."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from aru.errors import AruError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_TITLE_LINES = 100
MAX_TABLE_BYTES = 256 * 2**20
# Within the csv module's limit for one cell.
_MAX_LINE_CHARACTERS = 100_000
# The comma comes last because it may be a decimal mark.
_DELIMITERS = "\t;,"
_NUMBER = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_LIKE_A_TIME = re.compile(r"[\d:.,]*\d ?s?")
# What bytes that are not UTF-8 are read as.
_UNDECODED = re.compile("[\udc80-\udcff]")
_ANSWERS = {"yes": 1, "y": 1, "true": 1, "t": 1, "no": 0, "n": 0, "false": 0, "f": 0}


class WrongTable(AruError):
    """The file is not a table of the kind that was asked for."""


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, str]

    def text(self, *columns: str) -> str:
        """The first of these columns that is filled in, or nothing."""
        for column in columns:
            if text := self.cells.get(_key(column)):
                return text
        return ""

    def seconds(self, column: str) -> float:
        text = self.text(column)
        seconds = _number(text)
        if seconds is None or seconds < 0:
            raise self.error(f"{column} is {text!r}. Write a number of seconds from 0 up, such as 1234.5.")
        return seconds

    def span_s(self, start: str, end: str) -> tuple[float, float]:
        start_s, end_s = self.seconds(start), self.seconds(end)
        if end_s < start_s:
            raise self.error(f"{end} ({end_s:g}) is before {start} ({start_s:g}). Correct one of them.")
        return start_s, end_s

    def yes_or_no(self, column: str) -> bool:
        text = self.text(column)
        answer = _ANSWERS.get(text.lower(), _number(text))
        if answer not in (0, 1):
            raise self.error(f"{column} is {text!r}. Write 1 or 0, yes or no, true or false.")
        return answer == 1

    def error(self, cause: str) -> AruError:
        return AruError(f"{self.path}, line {self.line}: {cause}")


def read_table(path: Path, *required: Sequence[str]) -> list[Row]:
    """The rows under the header, which holds one of the names of each required column."""
    return list(table_rows(path, *required))


def table_rows(
    path: Path, *required: Sequence[str], regroup: Callable[[list[str], list[str]], list[str]] | None = None
) -> Iterator[Row]:
    """As `read_table`, a row at a time. `regroup` is given the keys and cells of a row that has too many."""

    def is_header(cells: list[str]) -> bool:
        return all({*map(_key, names)} & {*map(_key, cells)} for names in required)

    lines = _lines_from(path, is_header)
    _, header = next(lines, (0, []))
    if not header:
        wanted = " and ".join(f"'{names[0]}'" for names in required)
        raise WrongTable(f"{path} has no header row with {wanted}. Add one.")
    keys = [_key(name) for name in header]
    for line, cells in lines:
        if regroup and len(cells) > len(keys):
            cells = regroup(keys, cells)
        row = Row(path, line, dict(zip(keys, cells, strict=False)))
        if any(cells[len(keys) :]):
            raise row.error("there are more cells than the header has. Put text with a comma in quotes.")
        # Tables that were joined end to end repeat their header.
        if cells != header:
            yield row


def read_headerless(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows of a table whose first two columns are numbers. A blank file has none."""

    def is_row(cells: list[str]) -> bool:
        # A row with a bad time is a mistake to report, not a title to pass over.
        times = sum(bool(_NUMBER.fullmatch(cell) or _LIKE_A_TIME.fullmatch(cell)) for cell in cells[:2])
        return times == 2 or (times == 1 and len(cells) >= len(columns))

    keys = [_key(name) for name in columns]
    rows = []
    for line, cells in _lines_from(path, is_row):
        row = Row(path, line, dict(zip(keys, cells, strict=False)))
        # Decimal commas between commas would otherwise be read as other times.
        if any(cells[len(keys) :]) and _number(cells[2]) is not None:
            raise row.error(
                f"there are more numbers than {columns[0]} and {columns[1]}. Use tabs between them."
            )
        rows.append(row)
    if not rows and any(line.strip(_DELIMITERS + " \r\n") for line in _text_lines(path)):
        raise WrongTable(f"{path} has no rows of {', '.join(columns)}. Separate them with tabs.")
    return rows


def _lines_from(path: Path, is_first: Callable[[list[str]], bool]) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells, from the first line that passes under some delimiter, without blank rows."""
    opening = list(islice(_text_lines(path), MAX_TITLE_LINES))
    for skipped, text in enumerate(opening):
        for delimiter in _DELIMITERS:
            if is_first(_cells(text, delimiter)):
                return (line for line in _split_lines(path, delimiter, skipped) if any(line[1]))
    _check_size(path, WrongTable)
    if any(map(_UNDECODED.search, opening)):
        raise WrongTable(f"{path} is not UTF-8 text. Save it as text or CSV in UTF-8.")
    return iter(())


def _check_size(path: Path, fault: type[AruError]) -> None:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise fault(f"{path} is larger than {MAX_TABLE_BYTES // 2**20} MB. Divide it into smaller tables.")


def _split_lines(path: Path, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    _check_size(path, AruError)
    lines = islice(_checked_lines(path), skipped, None)
    if delimiter == "\t":
        # Raven and Audacity never quote, so a stray quotation mark must not swallow the next lines.
        yield from enumerate((_cells(text, delimiter) for text in lines), skipped + 1)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise AruError(f"{path}, line {line}: {error}. Check its quotation marks.") from error


def _cells(text: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _checked_lines(path: Path) -> Iterator[str]:
    """The lines of a file that is known to be a table, so a fault is an AruError and not a WrongTable."""
    for line, text in enumerate(_text_lines(path), 1):
        if _UNDECODED.search(text):
            raise AruError(f"{path}, line {line}: this is not UTF-8 text. Save it as text or CSV in UTF-8.")
        if len(text) > _MAX_LINE_CHARACTERS:
            raise AruError(
                f"{path}, line {line}: it has over {_MAX_LINE_CHARACTERS:,} characters. Shorten it."
            )
        yield text


def _text_lines(path: Path) -> Iterator[str]:
    """The file's lines. One that is too long comes in pieces."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        yield from iter(lambda: file.readline(_MAX_LINE_CHARACTERS + 1), "")


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


@lru_cache(maxsize=1024)
def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
