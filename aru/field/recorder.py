"""The loop, left alone: it writes what the listener hears to a drive that may come and go."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from aru.audio.microphone import Microphone
from aru.audio.source import Source, Stopped
from aru.batch.accounts import Totals
from aru.batch.run import Run, open_run
from aru.batch.settings import RunSettings
from aru.batch.writer import ProgressEvent
from aru.config import Config
from aru.errors import AruError
from aru.field.board import Drive, Heartbeat, board_name
from aru.field.clock import Clock
from aru.field.listener import Listener
from aru.field.logbook import Logbook, NoticeQueue, Status
from aru.field.takes import TakeSplitter
from aru.pipeline.loop import Detector
from aru.results.opening import OutputError


class Recorder:
    """One that is not `patient` gives up if the first try fails, which suits a person at a terminal."""

    def __init__(
        self,
        config: Config,
        detector: Detector,
        stopped: Stopped,
        *,
        scores: Path | None = None,
        deployments: Path | None = None,
        patient: bool = True,
        microphone: Microphone | None = None,
        clock: Clock | None = None,
    ) -> None:
        wanted = config.microphone
        self.totals = Totals()
        self._detector = detector
        self._stopped = stopped
        self._scores = scores
        self._max_bits = wanted.max_bits
        self._settings = replace(
            RunSettings.of(config, scores, is_live=True, deployments=deployments),
            recorder=config.name or board_name(),
            audit_share=config.storage.microphone_audit_share,
        )
        self._clock = clock or Clock(config.zone, config.trust_clock)
        self._listener = Listener(
            microphone or Microphone(wanted.device, wanted.channel, wanted.rate_hz, wanted.gain_db),
            detector.channel,
            self._clock,
            config.timetable(),
            stopped=stopped,
            may_retry=lambda: patient or bool(self.totals.duration_s),
            on_tick=self._tick,
            on_correction=self._note_correction,
        )
        self._drive = Drive(config.storage)
        self._heartbeat = Heartbeat()
        self._events = NoticeQueue(self._clock)
        self._counted_kept_s = self._counted_muted_s = 0.0
        self._card: tuple[Run, Logbook] | None = None
        # This process's recordings, which share a clock, and how far their times have still to move.
        self._recording_ids: list[str] = []
        self._corrections_s: dict[str, float] = {}

    @property
    def fault(self) -> AruError | None:
        return self._listener.fault

    def record(self) -> Iterator[tuple[Source, ProgressEvent]]:
        """Until stopped. Raises AruError only for what no waiting can mend."""
        notices = logging.getLogger("aru")
        notices.setLevel(logging.INFO)
        notices.addHandler(self._events)
        try:
            while not self._stopped():
                try:
                    yield from self._record_to_card()
                except OutputError as error:
                    for _ in self._listener.wait_out(error, "storage"):
                        pass
        finally:
            notices.removeHandler(self._events)

    def _record_to_card(self) -> Iterator[tuple[Source, ProgressEvent]]:
        self._drive.check_mounted()
        with (
            open_run(self._detector, self._settings, self.totals, self._show_life) as run,
            closing(self._listener.blocks()) as blocks,
        ):
            # The ledger keeps the deployments, so a later try need not find their file.
            self._settings = replace(self._settings, deployments=None)
            microphone = run.add_microphone(self._clock.local(self._listener.effort_log.until_s))
            self._recording_ids.append(microphone.id)
            self._card = run, Logbook(run, self._clock)
            try:
                for source in TakeSplitter(self._clock, self._max_bits).split(blocks):
                    for event in run.process_take(source):
                        yield source, event
                self._count_totals()
                self._listener.stop()
                self._tick()
            finally:
                self._card = None
                self._listener.effort_log.forget_drafted()
                if self._scores and self.totals.duration_s:
                    next_scores = self._scores.with_stem(f"{self._scores.stem}+{run.number}")
                    self._settings = replace(self._settings, scores=next_scores)

    def _show_life(self) -> None:
        """Rebuilding a season's ledger can take longer than the watchdog waits."""
        self._heartbeat.show(self._listener.status, self._clock.now_s())

    def _note_correction(self, step_s: float) -> None:
        """The ledger waits for the next tick, by when the take that the step ended is in it."""
        self._events.retime()
        for number in self._recording_ids:
            self._corrections_s[number] = self._corrections_s.get(number, 0) + step_s

    def _count_totals(self) -> None:
        minute, totals = self._listener.effort_log.minute, self.totals
        if self._settings.clips != "none":
            minute.kept_s += totals.kept_s - self._counted_kept_s
        minute.muted_s += totals.muted_s - self._counted_muted_s
        self._counted_kept_s, self._counted_muted_s = totals.kept_s, totals.muted_s

    def _tick(self) -> None:
        effort_log, status = self._listener.effort_log, self._listener.status
        if self._card:
            run, logbook = self._card
            while self._corrections_s:
                run.correct_clock(*self._corrections_s.popitem(), self._clock.state)
            if run.space.is_full and status.state == "recording":
                status = Status("full", "The disk is nearly full. Detections are logged without their audio.")
                effort_log.minute.fault = effort_log.minute.fault or "full"
            self._count_totals()
            logbook.write(effort_log, self._events, status)
        self._heartbeat.show(status, self._clock.now_s())
