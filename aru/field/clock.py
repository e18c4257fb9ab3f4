"""The system's clock: whether to believe it, and when it steps."""

import ctypes
import logging
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

TIME_SERVER = "a time server"
REAL_TIME_CLOCK = "a real-time clock"
_MIN_STEP_S = 0.5
_RECHECK_S = 10
# The two clocks can drift this far apart in a season.
_MAX_RTC_DISAGREEMENT_S = 300
# A real-time clock whose battery has died starts again from 1970 or 2000.
_EARLIEST_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
_TIME_ERROR = 5

log = logging.getLogger(__name__)


def clock_witness(root: Path = Path("/")) -> str | None:
    """What vouches for the time. A Pi that has no witness boots at its last saved time, which looks right."""
    if sys.platform != "linux":
        return "the computer's own clock"
    if time.time() < _EARLIEST_S:
        return None
    if (root / "run/systemd/timesync/synchronized").exists() or _kernel_is_synchronised():
        return TIME_SERVER
    for reading in root.glob("sys/class/rtc/*/since_epoch"):
        with suppress(OSError, ValueError):
            if abs(int(reading.read_text()) - time.time()) <= _MAX_RTC_DISAGREEMENT_S:
                return REAL_TIME_CLOCK
    return None


def _kernel_is_synchronised() -> bool:
    # A `struct timex` of zeros asks, and sets nothing.
    return bool(0 <= ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR)


class ClockChange(NamedTuple):
    step_s: float
    # Whether it shows that all earlier times were out by this step, and are as good as the clock is now.
    corrects_earlier_times: bool


class Clock:
    """The recorder counts on the monotonic clock, which never steps, and adds an offset to tell the time."""

    def __init__(self, zone: tzinfo | None = None, is_trusted: bool = False) -> None:
        self._zone = zone
        self._is_trusted = is_trusted
        self.offset_s = self._read_offset_s()
        self._checked_s = self.now_s()
        self._witness = self._find_witness()
        self._was_ever_verified = self.is_verified

    @property
    def is_verified(self) -> bool:
        return self._witness is not None

    @property
    def state(self) -> str:
        return "verified" if self.is_verified else "unverified"

    def now_s(self) -> float:
        return time.monotonic()

    def sleep(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def local(self, unix_s: float) -> datetime:
        return datetime.fromtimestamp(unix_s, UTC).astimezone(self._zone)

    def change(self) -> ClockChange | None:
        """How the clock has changed since the last call, if it has stepped or been verified."""
        step_s, before, was_verified = self._read_offset_s() - self.offset_s, self._witness, self.is_verified
        step_s *= abs(step_s) >= _MIN_STEP_S
        self.offset_s += step_s
        if step_s or (before != TIME_SERVER and self.now_s() - self._checked_s >= _RECHECK_S):
            # A clock that was right stays right until it steps, even if its witness has gone.
            self._checked_s, self._witness = (
                self.now_s(),
                self._find_witness() or (None if step_s else before),
            )
        if not step_s and self.is_verified == was_verified:
            return None
        # Any other step of a verified clock is drift or a sleep, which says nothing of the earlier times.
        is_overruled = (before, self._witness) == (REAL_TIME_CLOCK, TIME_SERVER)
        corrects = not self._was_ever_verified or (is_overruled and abs(step_s) > _MAX_RTC_DISAGREEMENT_S)
        self._was_ever_verified |= self.is_verified
        if step_s:
            outcome = "corrected by as much" if corrects else "left as they were"
            log.warning("The clock stepped by %+.1f s. Earlier times are %s.", step_s, outcome)
        if self.is_verified != was_verified:
            log.warning("Times are %s from now on.", self.state)
        return ClockChange(step_s, corrects)

    def _find_witness(self) -> str | None:
        return clock_witness() or ("trust_clock" if self._is_trusted else None)

    def _read_offset_s(self) -> float:
        """A pause between two readings would look like a step. It can only lower this, so take the best."""
        return max(time.time() - time.monotonic() for _ in range(3))
