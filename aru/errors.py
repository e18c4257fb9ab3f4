"""What goes wrong, as users read it: an error that stops a command, and notices that are counted by kind."""

from dataclasses import dataclass, field


class AruError(Exception):
    """Something the user can put right. The message is one line that names the cause and the remedy."""


@dataclass
class Notes:
    """What could not be used, counted by kind, with the first case of each."""

    cases: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add(self, kind: str, case: object) -> None:
        count, first = self.cases.get(kind) or (0, str(case))
        self.cases[kind] = count + 1, first

    def lines(self) -> list[str]:
        return [f"{kind}: {count:,}. The first: {first}" for kind, (count, first) in self.cases.items()]
