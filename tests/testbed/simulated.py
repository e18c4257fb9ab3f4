"""A clock and a microphone that run as fast as the recorder takes them, and misbehave on cue."""

from datetime import UTC, datetime

import numpy as np

from aru.audio.capture import BLOCK_S
from aru.audio.microphone import BlockTimer
from aru.errors import AruError
from aru.field.clock import REAL_TIME_CLOCK, Clock
from aru.field.recorder import Recorder
from aru.pipeline.loop import Detector
from tests.testbed.loudness import Loudness

START = datetime(2030, 5, 1, 4, 0, tzinfo=UTC)


class SimulatedClock(Clock):
    def __init__(self, start=START, zone=UTC, has_witness=True):
        self.elapsed_s, self.start_s, self.has_witness = 0.0, start.timestamp(), has_witness
        self.witness = REAL_TIME_CLOCK
        super().__init__(zone)

    def now_s(self):
        return self.elapsed_s

    def sleep(self, duration_s):
        self.elapsed_s += duration_s

    def _read_offset_s(self):
        return self.start_s

    def _find_witness(self):
        return self.witness if self.has_witness else None


class SimulatedMicrophone:
    """`sound_at(seconds, frames)` gives int32 samples, or None for a block that is dropped, or raises."""

    name = "simulated"

    def __init__(self, clock, sound_at, rate_hz=16_000, drift=0.0, reports_overflow=True):
        self.clock, self.sound_at, self.rate_hz = clock, sound_at, rate_hz
        self.drift, self.reports_overflow = drift, reports_overflow

    def blocks(self, stopped, _on_wait):
        pace, has_dropped = BlockTimer(self.rate_hz), False
        while not stopped():
            samples = self.sound_at(self.clock.elapsed_s, round(self.rate_hz * BLOCK_S))
            self.clock.elapsed_s += BLOCK_S * (1 + self.drift)
            if samples is not None:
                yield pace.timed(samples, self.clock.elapsed_s, has_dropped and self.reports_overflow)
            has_dropped = samples is None


def forest(calls_s=(), unplugged_s=(0, 0), zeros_s=(0, 0), dropped_s=(0, 0), bits=16):
    """Faint noise, with a loud block at each call."""
    noise = np.random.default_rng(0).integers(-(2**22), 2**22, (4_000, 1), np.int32) & (-1 << (32 - bits))

    def sound_at(at_s, _frames):
        if unplugged_s[0] <= at_s < unplugged_s[1]:
            raise AruError("It is unplugged.")
        if dropped_s[0] <= at_s < dropped_s[1]:
            return None
        if zeros_s[0] <= at_s < zeros_s[1]:
            return noise * 0
        return noise * 301 if any(call_s <= at_s < call_s + BLOCK_S for call_s in calls_s) else noise

    return sound_at


def simulated_recorder(config, microphone, duration_s, model=None, scores=None):
    clock = microphone.clock
    detector = Detector(model or Loudness(), config.threshold)
    return Recorder(
        # The default audit would add clips at random.
        config.with_flags(audit_share=config.storage.audit_share or 0),
        detector,
        lambda: clock.elapsed_s >= duration_s,
        scores=scores,
        microphone=microphone,
        clock=clock,
    )


def record(config, microphone, duration_s, model=None, scores=None):
    for _ in simulated_recorder(config, microphone, duration_s, model, scores).record():
        pass
