"""Users' text and our numbers, made safe to write into a file's table, a header or a terminal."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

# Control characters, line separators, and the stand-ins for a name's undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@")


def one_line(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def cell(text: str, guard: str = "'") -> str:
    """Text that no spreadsheet runs as a formula."""
    text = one_line(text)
    return guard + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_STARTS) else cell


def path_cell(path: str) -> str:
    """A path that no spreadsheet runs as a formula, and that still names the same file."""
    return cell(path, guard="./")


def seconds(value_s: float) -> str:
    """Seconds as text, fine enough to name a sample, with no needless zeros."""
    digits = f"{value_s:.6f}".rstrip("0")
    return digits + "0" if digits.endswith(".") else digits


def timestamp(time: datetime | None) -> str:
    """ISO 8601, always with milliseconds, since table readers expect one layout in a column."""
    return time.isoformat(timespec="milliseconds") if time else ""


_WIDER_THAN_ANY_TABLE = 10_000


def table(rows: Iterable[Sequence[object]], sides: str = "<>", indent: int = 0) -> list[str]:
    """The lines of a table for a terminal. `sides` aligns the columns, and its last stands for the rest."""
    # Rich is slow to import, and detecting prints no table.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[Text(one_line(str(cell))) for cell in row] for row in rows]
    grid = Table(box=None, pad_edge=False, show_header=False)
    for side in sides.ljust(max(map(len, cells), default=0), sides[-1]):
        grid.add_column(justify="left" if side == "<" else "right")
    for row in cells:
        grid.add_row(*row)
    console = Console(width=_WIDER_THAN_ANY_TABLE, color_system=None)
    with console.capture() as captured:
        console.print(grid)
    return [(" " * indent + line).rstrip() for line in captured.get().splitlines()]
