"""Tables in plain text, for a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

# Wider than any table, so that none is wrapped or cut.
_WIDTH = 10_000


def table(titles: Sequence[str], rows: Iterable[Sequence[str]], left_columns: int = 1) -> str:
    """The first columns are names, and are aligned left. The rest are figures."""
    grid = Table(box=None, pad_edge=False, show_header=any(titles))
    for index, title in enumerate(titles):
        grid.add_column(Text(title), justify="left" if index < left_columns else "right")
    for row in rows:
        grid.add_row(*map(Text, row))
    console = Console(width=_WIDTH, color_system=None)
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
