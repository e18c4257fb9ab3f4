"""A source's verdicts, packed as they come and given again later in place of scoring it."""

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain, repeat
from operator import attrgetter

from aru.audio.dead_air import DeadAir
from aru.audio.samples import Samples
from aru.audio.source import Portion, Source
from aru.audio.windows import HOP_S, WINDOW_S
from aru.model.interface import Call
from aru.pipeline.channels import JudgedWindow, scored_channels
from aru.pipeline.scoring import Window

# The score, the channel, whether there is speech, and the length of any label and calls that follow as JSON.
_VERDICT = struct.Struct("<dH?I")
_CALL_FIELDS = attrgetter(*(field.name for field in fields(Call)))


class VerdictPacker:
    """Packs a source's verdicts. It keeps all that any threshold could need, with nothing rounded."""

    def __init__(self) -> None:
        self._compressor = zlib.compressobj()
        self._packed = bytearray()

    def add(self, window: Window, is_speech: bool) -> None:
        names = b""
        if window.label or window.calls:
            names = json.dumps([window.label, *map(_CALL_FIELDS, window.calls)], default=float).encode()
        verdict = _VERDICT.pack(window.score, window.channel, is_speech, len(names))
        self._packed += self._compressor.compress(verdict + names)

    def finish(self) -> bytes:
        return bytes(self._packed + self._compressor.flush())


class ReplayStream:
    """Stands in for a `ChannelStream`. The caller must check that the source is the one that was scored."""

    def __init__(self, packed: bytes, source: Source, channel: int | None, mutes: bool) -> None:
        audio = source.format
        self.dead_air = DeadAir(audio.rate_hz, scored_channels(audio.channels, channel), source.gaps)
        self._verdicts = _unpack(packed)
        self._rate_hz = audio.rate_hz
        self._mutes = mutes
        self._frames = self._windows = 0

    def push(self, block: Samples) -> tuple[list[Portion], list[JudgedWindow]]:
        portions = self.dead_air.push(block)
        self.dead_air.live.clear()
        self._frames += len(block)
        # Sound past the last verdict was never listened to for speech.
        verdicts, judged = chain(self._verdicts, repeat((Window(0, 0, 0), True))), []
        while self._windows * HOP_S + WINDOW_S < self._frames / self._rate_hz - HOP_S:
            judged.append(self._timed(*next(verdicts)))
        return portions, judged

    def finish(self) -> tuple[list[Portion], list[JudgedWindow]]:
        return self.dead_air.finish(), [self._timed(*verdict) for verdict in self._verdicts]

    def _timed(self, window: Window, is_speech: bool) -> JudgedWindow:
        start_s = self._windows * HOP_S
        end_s = min(start_s + WINDOW_S, self._frames / self._rate_hz)
        self._windows += 1
        timed = Window(start_s, end_s, window.score, window.label, window.calls, channel=window.channel)
        return timed, is_speech and self._mutes


def channels_of(packed: bytes) -> list[int]:
    """The channel that scored highest in each window."""
    return [window.channel for window, _ in _unpack(packed)] if packed else []


def _unpack(packed: bytes) -> Iterator[JudgedWindow]:
    content, position = zlib.decompress(packed), 0
    while position < len(content):
        score, channel, is_speech, size = _VERDICT.unpack_from(content, position)
        position += _VERDICT.size + size
        label, *calls = json.loads(content[position - size : position]) if size else [""]
        yield Window(0, 0, score, label, tuple(Call(*call) for call in calls), channel=channel), is_speech
