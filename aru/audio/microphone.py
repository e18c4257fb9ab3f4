"""A microphone's sound, as timed blocks from the capture process."""

import itertools
import json
import logging
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from queue import Empty, Queue
from threading import Thread
from typing import IO, Any, cast

import numpy as np

from aru.audio.capture import BLOCK_S, PACKET_HEAD, SAMPLE_TYPE
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.source import Source, Stopped, never
from aru.errors import AruError

BACKLOG_BYTES = 32 * 2**20
_STALL_S = 4
# A small board that is still booting can take this long to start Python and PortAudio.
_OPENING_S = 20
# Longer than a stall, so that the late blocks after a pause are not taken for a loss.
_PACE_BLOCKS = round(1.5 * _STALL_S / BLOCK_S)
_MAX_SLIP_S = 0.3

log = logging.getLogger(__name__)


class NoPortAudioError(AruError):
    """Trying again will not help."""


@dataclass(frozen=True, slots=True)
class Block:
    # As int32, whatever the device's depth.
    samples: Samples
    rate_hz: int
    # On the monotonic clock.
    start_s: float
    # Sound was lost between the last block and this one.
    overflowed: bool = False

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz


class BlockTimer:
    """Times blocks by the system's clock, which a sound card's drifts from.

    A block can arrive late but never early, so the promptest of the last few tells when the stream began.
    """

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._frames = 0
        self._origins_s: deque[float] = deque(maxlen=_PACE_BLOCKS)

    def timed(self, samples: Samples, arrival_s: float, overflowed: bool) -> Block:
        before_s = min(self._origins_s, default=arrival_s)
        if overflowed:
            self._origins_s.clear()
        offset_s = self._frames / self._rate_hz
        self._frames += len(samples)
        self._origins_s.append(arrival_s - self._frames / self._rate_hz)
        origin_s = min(self._origins_s)
        # Some drivers drop sound and do not say so.
        has_slipped = origin_s - before_s > _MAX_SLIP_S
        return Block(samples, self._rate_hz, origin_s + offset_s, overflowed or has_slipped)


class Microphone:
    """The input whose name holds `device`, or the default one, with at least `channel` channels."""

    def __init__(
        self,
        device: str | None = None,
        channel: int | None = None,
        rate_hz: int | None = None,
        gain_db: float | None = None,
    ) -> None:
        self._request = {"device": device, "channel": channel or 1, "rate_hz": rate_hz, "gain_db": gain_db}
        self.name = device or "default"
        # None if it has no such control.
        self.gain_db: float | None = None
        self._wanted_gain_db = gain_db
        # Every input there was at the last opening.
        self.inputs: list[str] = []

    def blocks(self, stopped: Stopped, on_wait: Callable[[], object] = never) -> Generator[Block, None, None]:
        """Open the device afresh. A fault raises AruError; nothing can hang."""
        request = {**self._request, "backlog_bytes": BACKLOG_BYTES, "parent": os.getpid()}
        with _capturing(request) as (control_pipe, messages):

            def receive(patience_s: float) -> Any:
                # Counting polls, not time, so that a pause of this process is not blamed on the device.
                for poll in range(round(patience_s / BLOCK_S)):
                    if stopped():
                        control_pipe.close()
                        if poll * BLOCK_S >= _STALL_S:
                            break
                    with suppress(Empty):
                        return messages.get(timeout=BLOCK_S)
                    on_wait()
                return None

            if not (answer := receive(_OPENING_S)) and control_pipe.closed:
                return
            answer = self._accepted(answer)
            pace = BlockTimer(answer["rate_hz"])
            while packet := receive(_STALL_S):
                samples = np.frombuffer(packet, SAMPLE_TYPE, offset=PACKET_HEAD.size).copy()
                yield pace.timed(samples.reshape(-1, answer["channels"]), *PACKET_HEAD.unpack_from(packet))
            if not control_pipe.closed:
                raise AruError(f"The microphone '{self.name}' stopped giving audio. Check its cable.")

    def _accepted(self, answer: dict[str, Any] | None) -> dict[str, Any]:
        if not answer:
            raise AruError("The sound system does not answer. Replug the microphone, or restart the machine.")
        self.inputs = answer.get("inputs", [])
        if "error" in answer:
            raise (NoPortAudioError if answer.get("is_lasting") else AruError)(answer["error"])
        self.name, self.gain_db = answer["name"], answer["gain_db"]
        if self._wanted_gain_db is not None and self.gain_db is None:
            log.warning(
                f"The gain of '{self.name}' cannot be set. It has no such control, or amixer is missing."
            )
            self._wanted_gain_db = None
        return answer


@contextmanager
def _capturing(request: object) -> Iterator[tuple[IO[bytes], Queue[Any]]]:
    """Gives a pipe whose closing ends the capture, and its answer and packets, followed by None."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "aru.audio.capture", json.dumps(request)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # ALSA complains about every device that it probes.
        stderr=subprocess.DEVNULL,
        # Out of Ctrl-C's reach, so that it hands over what it holds. On Windows that takes another console.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    control_pipe = cast(IO[bytes], process.stdin)
    messages: Queue[Any] = Queue(1)
    reader = Thread(target=_read, args=[process.stdout, messages], daemon=True)
    reader.start()
    try:
        yield control_pipe, messages
    finally:
        process.kill()
        control_pipe.close()
        # A process stuck in a driver outlives even this, and is not waited for.
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
            while reader.is_alive():
                with suppress(Empty):
                    messages.get(timeout=0.01)


def _read(pipe: IO[bytes], messages: Queue[Any]) -> None:
    with pipe, suppress(ValueError, KeyError):
        messages.put(answer := json.loads(pipe.readline()))
        size = PACKET_HEAD.size + answer["frames"] * answer["channels"] * np.dtype(SAMPLE_TYPE).itemsize
        while len(packet := pipe.read(size)) == size:
            messages.put(packet)
    messages.put(None)


def depth_of(samples: Samples) -> Encoding:
    """The narrowest encoding that loses no bit of int32 samples. PortAudio does not tell a device's own."""
    bits = int(np.bitwise_or.reduce(samples, axis=None))
    return Encoding.PCM_32 if bits & 0xFF else Encoding.PCM_24 if bits & 0xFF00 else Encoding.PCM_16


@contextmanager
def open_microphone(
    device: str | None = None, channel: int | None = None, stopped: Stopped = never
) -> Iterator[Source]:
    """One opening of a microphone as a source, at 32 bits. Silence stands in for sound that was lost."""

    def gapless(first: Block) -> Iterator[Samples]:
        end_s = first.start_s
        for block in itertools.chain([first], blocks):
            if block.overflowed:
                yield from [np.zeros_like(block.samples)] * round((block.start_s - end_s) / BLOCK_S)
            end_s = block.end_s
            yield block.samples

    with closing(Microphone(device, channel).blocks(stopped)) as blocks:
        if not (first := next(blocks, None)):
            raise AruError("The microphone gave no audio before it was stopped. Listen for longer.")
        start = datetime.now().astimezone() - timedelta(seconds=time.monotonic() - first.start_s)
        audio = AudioFormat(first.rate_hz, first.samples.shape[1], Encoding.PCM_32)
        yield Source("mic", audio, gapless(first), start)
