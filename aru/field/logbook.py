"""What a recorder writes about itself: effort.csv, events.csv and status.json."""

import json
import logging
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from aru.field.clock import Clock
from aru.field.effort import Ledger, Minute
from aru.output import disk, text
from aru.output.tables import Table
from aru.pipeline.run import Run, RunSettings

EFFORT_COLUMNS = (
    *("timestamp", "heard_s", "lost_s", "off_s", "kept_s", "level_dbfs", "peak_dbfs", "clipped_samples"),
    *("overflows", "free_mb", "fault", "run", "recorder", "site", "clock", "muted_s"),
)
EVENT_COLUMNS = ("timestamp", "level", "message", "run", "recorder", "site", "clock")
_DRAFT_S = 4
_STATUS_S = 60
_MAX_UNWRITTEN_EVENTS = 1_000


@dataclass(frozen=True)
class Status:
    # "starting", "recording", "waiting", "full", "fault" or "stopped".
    state: str
    message: str = ""


class Events(logging.Handler):
    """Holds notices until there is a card to write them to."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        self.unwritten: deque[tuple[str, str, str, str]] = deque(maxlen=_MAX_UNWRITTEN_EVENTS)

    def emit(self, record: logging.LogRecord) -> None:
        when = text.timestamp(self._clock.local(self._clock.now_s() + self._clock.offset_s))
        message = text.cell(record.getMessage())
        self.unwritten.append((when, record.levelname.lower(), message, self._clock.state))


class Logbook:
    def __init__(self, run: Run, settings: RunSettings, clock: Clock, effort: Table, events: Table) -> None:
        self._run = run
        self._settings = settings
        self._clock = clock
        self._effort = effort
        self._events = events
        self._origin = (run.number, text.cell(settings.recorder), text.cell(settings.site))
        self._drafted_s = self._status_s = clock.now_s()
        self._status: Status | None = None

    def write(self, ledger: Ledger, events: Events, status: Status) -> None:
        """Cheap to call often: it touches the card only when something is due."""
        now_s = self._clock.now_s()
        if now_s - self._drafted_s >= _DRAFT_S or ledger.closed:
            self._drafted_s = now_s
            self._run.folder.check_present()
            self._write_effort(ledger)
        if events.unwritten:
            for *event, clock in events.unwritten:
                self._events.add((*event, *self._origin, clock))
            events.unwritten.clear()
            self._events.sync()
        if status != self._status or now_s - self._status_s >= _STATUS_S:
            self._status, self._status_s = status, now_s
            self._write_status(status, ledger)

    def _write_effort(self, ledger: Ledger) -> None:
        if ledger.minute.is_drafted or ledger.closed:
            while ledger.closed:
                self._effort.add(self._cells(ledger.closed[0]))
                ledger.closed.popleft()
            if ledger.minute.is_drafted:
                self._effort.draft(self._cells(ledger.minute))
            self._effort.sync()

    def _cells(self, minute: Minute) -> tuple[object, ...]:
        level = minute.level
        return (
            text.timestamp(self._clock.local(minute.start_s)),
            *(f"{value_s:.2f}" for value_s in (*minute.seconds.values(), minute.kept_s)),
            *("" if dbfs is None else f"{dbfs:.1f}" for dbfs in (level.rms_dbfs, level.peak_dbfs)),
            *(level.clipped, minute.overflows, f"{self._run.space.free_bytes() / 1e6:.1f}", minute.fault),
            *(*self._origin, minute.clock, f"{minute.muted_s:.2f}"),
        )

    def _write_status(self, status: Status, ledger: Ledger) -> None:
        totals = self._run.totals
        content = {
            "state": status.state,
            "message": status.message,
            "updated": text.timestamp(self._clock.local(ledger.until_s)),
            "clock": self._clock.state,
            "recorder": self._settings.recorder,
            "site": self._settings.site,
            "run": self._run.number,
            "heard_s": round(totals.heard_s),
            "kept_s": round(totals.kept_s),
            "muted_s": round(totals.muted_s),
            "segments": totals.segments,
            "free_mb": round(self._run.space.free_bytes() / 1e6),
        }
        self._run.folder.check_present()
        disk.replace_text(self._run.folder.status, json.dumps(content, indent=2) + "\n")


@contextmanager
def open_logbook(run: Run, settings: RunSettings, clock: Clock) -> Iterator[Logbook]:
    with (
        closing(Table(run.folder.effort, EFFORT_COLUMNS)) as effort,
        closing(Table(run.folder.events, EVENT_COLUMNS)) as events,
    ):
        yield Logbook(run, settings, clock, effort, events)
