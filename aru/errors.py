"""What goes wrong, as users read it: an error that stops a command, and notices that are counted by kind."""

import sys
from dataclasses import dataclass, field


class AruError(Exception):
    """Something the user can put right. The message is one line that names the cause and the remedy."""


def open_elsewhere_message(error: Exception) -> str | None:
    """Windows lets no one change a file that another program has open, and calls that a lack of rights."""
    if sys.platform == "win32" and isinstance(error, PermissionError) and error.filename:
        # Of a file that is moved and one that it replaces, either may be the open one.
        names = " or ".join(str(name) for name in (error.filename, error.filename2) if name)
        return (
            f"Cannot use {names}: {str(error.strerror).rstrip('.')}. Close any "
            "program that has it open, such as Excel or a player, check its permissions, and run again."
        )
    return None


@dataclass
class Notes:
    """What could not be used, counted by kind, with the first case of each."""

    cases: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, kind: str, case: object) -> None:
        count, first = self.cases.get(kind) or (0, str(case))
        self.cases[kind] = count + 1, first

    def lines(self) -> list[str]:
        return [f"{kind}: {count:,}. The first: {first}" for kind, (count, first) in self.cases.items()]
