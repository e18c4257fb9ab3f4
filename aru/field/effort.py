"""The accounts of a recorder's time: every second is heard, lost or off, in the minute that it belongs to."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from aru.audio.dead_air import CLIPPING_LEVEL
from aru.audio.windows import Floats

TimeUse = Literal["heard", "lost", "off"]

# Minutes wait here while there is no card to write them to.
_MAX_UNWRITTEN_MINUTES = 7 * 24 * 60


@dataclass
class Level:
    samples: int = 0
    energy: float = 0
    peak: float = 0
    clipped: int = 0

    def add(self, mono: Floats) -> None:
        size = np.abs(mono)
        self.samples += len(mono)
        # Measured about the mean, so that a DC offset is not taken for sound.
        self.energy += float(mono.var()) * len(mono)
        self.peak = max(self.peak, float(size.max()))
        self.clipped += int(np.count_nonzero(size >= CLIPPING_LEVEL))

    @property
    def rms_dbfs(self) -> float | None:
        return 10 * math.log10(self.energy / self.samples) if self.energy else None

    @property
    def peak_dbfs(self) -> float | None:
        return 20 * math.log10(self.peak) if self.peak else None


@dataclass
class Minute:
    start_s: float
    clock: str
    seconds: dict[TimeUse, float] = field(default_factory=lambda: {"heard": 0, "lost": 0, "off": 0})
    kept_s: float = 0
    muted_s: float = 0
    level: Level = field(default_factory=Level)
    overflows: int = 0
    fault: str = ""

    @property
    def is_drafted(self) -> bool:
        """Whether it is written while it lasts. A minute in which nothing was heard can wait for its end."""
        return self.seconds["heard"] > 0


class EffortLog:
    """Times are Unix times."""

    def __init__(self, now_s: float, clock: str) -> None:
        self.closed: deque[Minute] = deque(maxlen=_MAX_UNWRITTEN_MINUTES)
        self._restart(now_s, clock)

    def _restart(self, now_s: float, clock: str) -> None:
        self.until_s = now_s
        self.minute = Minute(now_s, clock)

    def close(self, now_s: float, clock: str) -> None:
        if any(self.minute.seconds.values()):
            self.closed.append(self.minute)
        self._restart(now_s, clock)

    def forget_drafted(self) -> None:
        """When a card fails, the last draft on it stands, and that minute must not be counted again."""
        while self.closed and self.closed[0].is_drafted:
            self.closed.popleft()
        if self.minute.is_drafted:
            self._restart(self.until_s, self.minute.clock)

    def hear(self, until_s: float, duration_s: float) -> None:
        """A stream's first block is timed a little late. The next ones show it, and win that time back."""
        seconds = self.minute.seconds
        regained_s = min(seconds["lost"], max(0, duration_s - max(0, until_s - self.until_s)))
        seconds["lost"] -= regained_s
        seconds["heard"] += regained_s
        self.spend(until_s, "heard")

    def spend(self, until_s: float, use: TimeUse, fault: str = "") -> None:
        while self.until_s < until_s:
            minute_end_s = (self.minute.start_s // 60 + 1) * 60
            if self.until_s >= minute_end_s:
                self.close(minute_end_s, self.minute.clock)
                continue
            end_s = min(until_s, minute_end_s)
            self.minute.seconds[use] += end_s - self.until_s
            self.minute.fault = fault or self.minute.fault
            self.until_s = end_s
