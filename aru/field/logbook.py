"""What a recorder writes about itself: its effort, its events and status.json."""

import json
import logging
from collections import deque
from dataclasses import dataclass
from datetime import datetime

from aru import text
from aru.batch.run import Run
from aru.field.clock import Clock
from aru.field.effort import EffortLog, Minute
from aru.results import disk
from aru.results.records import Effort, Notice

_DRAFT_S = 4
STATUS_S = 60
_MAX_UNWRITTEN_EVENTS = 1_000


@dataclass(frozen=True)
class Status:
    # "starting", "recording", "waiting", "full", "fault" or "stopped".
    state: str
    message: str = ""


class NoticeQueue(logging.Handler):
    """Holds notices until there is a card to write them to."""

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock = clock
        # Each with its moment on the monotonic clock.
        self.unwritten: deque[tuple[float, Notice]] = deque(maxlen=_MAX_UNWRITTEN_EVENTS)

    def emit(self, record: logging.LogRecord) -> None:
        notice = Notice(level=record.levelname.lower(), message=text.one_line(record.getMessage()))
        self.unwritten.append(self._timed(self._clock.now_s(), notice))

    def retime(self) -> None:
        """By the clock as it is now."""
        self.unwritten = deque((self._timed(*row) for row in self.unwritten), _MAX_UNWRITTEN_EVENTS)

    def _timed(self, moment_s: float, notice: Notice) -> tuple[float, Notice]:
        when = text.timestamp(self._clock.local(moment_s + self._clock.offset_s))
        return moment_s, notice._replace(timestamp=when, clock=self._clock.state)


class Logbook:
    def __init__(self, run: Run, clock: Clock) -> None:
        self._run = run
        self._clock = clock
        self._drafted_s = self._status_s = clock.now_s()
        self._status: Status | None = None

    def write(self, effort_log: EffortLog, events: NoticeQueue, status: Status) -> None:
        """Cheap to call often: it touches the card only when something is due."""
        now_s = self._clock.now_s()
        if now_s - self._drafted_s >= _DRAFT_S or effort_log.closed or events.unwritten:
            self._drafted_s = now_s
            self._write_rows(effort_log, events)
        if status != self._status or now_s - self._status_s >= STATUS_S:
            self._status, self._status_s = status, now_s
            self._write_status(status, effort_log)

    def _write_rows(self, effort_log: EffortLog, events: NoticeQueue) -> None:
        store, microphone = self._run.store, self._run.microphone
        for minute in effort_log.closed:
            store.ledger.add(self._row(minute))
        if effort_log.minute.is_drafted:
            store.ledger.add(self._row(effort_log.minute)._replace(is_open=1))
        for _, notice in events.unwritten:
            timestamp = microphone.true_timestamp(datetime.fromisoformat(notice.timestamp))
            store.ledger.add(notice._replace(recording=microphone.recording, timestamp=timestamp))
        store.commit(is_synced=True)
        effort_log.closed.clear()
        events.unwritten.clear()
        store.publish()

    def _row(self, minute: Minute) -> Effort:
        level, seconds = minute.level, minute.seconds
        return Effort(
            recording=self._run.microphone.recording,
            timestamp=self._run.microphone.true_timestamp(self._clock.local(minute.start_s)),
            heard_s=round(seconds["heard"], 2),
            lost_s=round(seconds["lost"], 2),
            off_s=round(seconds["off"], 2),
            kept_s=round(minute.kept_s, 2),
            muted_s=round(minute.muted_s, 2),
            level_dbfs=level.rms_dbfs,
            peak_dbfs=level.peak_dbfs,
            clipped_samples=level.clipped,
            overflows=minute.overflows,
            free_mb=self._run.space.free_bytes() / 1e6,
            fault=minute.fault,
            clock=minute.clock,
        )

    def _write_status(self, status: Status, effort_log: EffortLog) -> None:
        totals = self._run.totals
        content = {
            "state": status.state,
            "message": status.message,
            "updated": text.timestamp(self._clock.local(effort_log.until_s)),
            "clock": self._clock.state,
            "recorder": self._run.microphone.place.recorder,
            "site": self._run.microphone.place.site,
            "run": self._run.number,
            "heard_s": round(totals.heard_s),
            "kept_s": round(totals.kept_s),
            "muted_s": round(totals.muted_s),
            "segments": totals.segments,
            "free_mb": round(self._run.space.free_bytes() / 1e6),
        }
        self._run.store.ledger.check_present()
        path, lines = self._run.folder.status, json.dumps(content, indent=2) + "\n"
        if not path.exists():
            return disk.replace_text(path, lines)
        # In place, since on exFAT a power cut during a rename over a file can leave two of one name.
        with path.open("r+b") as file:
            file.write(lines.encode().ljust(path.stat().st_size))
            disk.sync(file)
