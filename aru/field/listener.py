"""A microphone kept to a schedule: it outlasts faults, and accounts for every second."""

import logging
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from aru.audio.capture import BLOCK_S
from aru.audio.dead_air import has_signal
from aru.audio.microphone import Block, Microphone, NoPortAudioError
from aru.audio.samples import to_floats
from aru.audio.source import Stopped
from aru.errors import AruError
from aru.field.clock import Clock
from aru.field.effort import EffortLog
from aru.field.logbook import Status
from aru.pipeline.channels import scored_channels
from aru.schedule import Schedule

_RETRY_S = 2
# The microphone is opened this long before it is due, so that a period is heard from its start.
_LEAD_S = 4
_SILENT_WARNING_S = 2
_SILENT_REOPEN_S = 6

log = logging.getLogger(__name__)


class Listener:
    """Calls `on_tick` several times a second, whether or not there is sound."""

    def __init__(
        self,
        microphone: Microphone,
        channel: int | None,
        clock: Clock,
        schedule: Schedule,
        *,
        stopped: Stopped,
        may_retry: Callable[[], bool],
        on_tick: Callable[[], None],
        on_correction: Callable[[float], None],
    ) -> None:
        self.effort_log = EffortLog(clock.now_s() + clock.offset_s, clock.state)
        self.status = Status("starting")
        # The last thing that went wrong, until sound is heard again.
        self.fault: AruError | None = None
        self._microphone = microphone
        self._channel = channel
        self._clock = clock
        self._schedule = schedule
        self._stopped = stopped
        self._may_retry = may_retry
        self._on_tick = on_tick
        self._on_correction = on_correction
        self._fault_kind = ""
        self._fault_began_s = 0.0
        self._announced = ""

    def blocks(self) -> Generator[Block | None, None, None]:
        """The sound that is due, with None wherever it breaks."""
        while not self._stopped():
            if not self._is_due_soon():
                self.status = Status("waiting", "The schedule is off.")
                yield from self._pause(1)
                continue
            try:
                yield from self._blocks_of_one_opening()
            except NoPortAudioError:
                raise
            except AruError as error:
                yield from self.wait_out(error, "microphone")
            yield None

    def wait_out(self, error: AruError, kind: str) -> Iterator[None]:
        """Report a fault, and pause until it is time to try again."""
        self._report(error, kind)
        yield from self._pause(_RETRY_S)

    def stop(self) -> None:
        self._spend_unheard(self._clock.now_s(), self._fault_kind)
        self.effort_log.close(self.effort_log.until_s, self._clock.state)
        self.status = Status("stopped", str(self.fault or ""))

    def _blocks_of_one_opening(self) -> Iterator[Block | None]:
        silent_s, is_first = 0.0, True
        opening = self._microphone.blocks(lambda: self._stopped() or not self._is_due_soon(), self._on_tick)
        with closing(opening) as blocks:
            for block in blocks:
                if self._follow_clock():
                    yield None
                if is_first or block.overflowed:
                    self._spend_unheard(block.start_s, "overflow" if block.overflowed else self._fault_kind)
                is_first = False
                if not self._is_due(block.start_s + BLOCK_S / 2):
                    self._spend_unheard(block.end_s, "")
                    self._on_tick()
                    yield None
                    continue
                silent_s = 0 if self._account(block) else silent_s + BLOCK_S
                if silent_s >= _SILENT_WARNING_S:
                    self._report(self._silent_error(), "silent")
                self._on_tick()
                yield block
                if silent_s >= _SILENT_REOPEN_S:
                    return

    def _account(self, block: Block) -> bool:
        """Whether any channel that is scored holds sound."""
        channels = scored_channels(block.samples.shape[1], self._channel)
        live = list(filter(has_signal, (to_floats(block.samples[:, channel - 1]) for channel in channels)))
        has_sound = bool(live)
        end_s = block.end_s + self._clock.offset_s
        if block.overflowed:
            if not self.effort_log.minute.overflows:
                log.warning("Sound was lost to an overflow. Lighten the load, or use a faster card.")
            self.effort_log.minute.overflows += 1
        if not self._announced or has_sound:
            self._announce(block)
        if has_sound:
            self.effort_log.hear(end_s, block.end_s - block.start_s)
            self.effort_log.minute.level.add(max(live, key=lambda mono: float(mono.var())))
            if self.fault:
                log.info("Recording again, after a gap of %.0f s.", self._clock.now_s() - self._fault_began_s)
            self.fault, self._fault_kind, self.status = None, "", Status("recording")
        else:
            self.effort_log.spend(end_s, "lost", "silent")
        return has_sound

    def _announce(self, block: Block) -> None:
        message = f"Listening to '{self._microphone.name}' at {block.rate_hz} Hz."
        if message != self._announced:
            log.info(message)
            if not self._announced and not self._clock.is_verified:
                log.warning(
                    "No real-time clock or time server vouches for the time, so times are marked "
                    "unverified%s. Fit a real-time clock, or set trust_clock in the config.",
                    "" if self._schedule.is_constant else " and the schedule is ignored",
                )
        self._announced = message

    def _silent_error(self) -> AruError:
        return AruError(
            f"The microphone '{self._microphone.name}' gives no signal, only zeros or a flicker. "
            "Check its cable, power and mute switch, and that this program may use it."
        )

    def _report(self, error: AruError, kind: str) -> None:
        """Each fault is logged once, however often it is met."""
        if not self._may_retry():
            raise AruError(str(error)) from error
        if not self.fault:
            self._fault_began_s = self._clock.now_s()
        if str(error) != str(self.fault) and not kind == self._fault_kind == "storage":
            log.error("%s Retrying.", error)
        self.fault, self._fault_kind, self.status = error, kind, Status("fault", str(error))

    def _pause(self, duration_s: float) -> Iterator[None]:
        for _ in range(round(duration_s / BLOCK_S)):
            yield None
            self._follow_clock()
            self._spend_unheard(self._clock.now_s(), self._fault_kind)
            self._on_tick()
            if self._stopped():
                return
            self._clock.sleep(BLOCK_S)

    def _follow_clock(self) -> bool:
        if change := self._clock.change():
            self.effort_log.close(self.effort_log.until_s + change.step_s, self._clock.state)
            if change.corrects_earlier_times:
                for minute in self.effort_log.closed:
                    minute.start_s, minute.clock = minute.start_s + change.step_s, self._clock.state
                self._on_correction(change.step_s)
        return bool(change)

    def _spend_unheard(self, until_s: float, fault: str) -> None:
        effort_log, offset_s = self.effort_log, self._clock.offset_s
        while effort_log.until_s < until_s + offset_s:
            end_s = min(until_s + offset_s, math.floor(effort_log.until_s) + 1)
            is_due = self._is_due((effort_log.until_s + end_s) / 2 - offset_s)
            effort_log.spend(end_s, "lost" if is_due else "off", fault * is_due)

    def _is_due(self, moment_s: float) -> bool:
        """A schedule on a wrong clock would miss the dawn."""
        return not self._clock.is_verified or self._schedule.is_on(moment_s + self._clock.offset_s)

    def _is_due_soon(self) -> bool:
        # Also a moment ago, since the last of a period's sound is still on its way.
        return any(self._is_due(self._clock.now_s() + ahead_s) for ahead_s in range(-1, _LEAD_S + 1))
