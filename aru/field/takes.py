"""From a microphone's blocks to sources: a take for each stretch with no gap and one format and clock."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from aru.audio.microphone import Block, depth_of
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.source import Source, Take
from aru.field.clock import Clock


class TakeSplitter:
    """Splits a microphone's blocks into takes. None among the blocks marks a break in sound or clock."""

    def __init__(self, clock: Clock, max_bits: int) -> None:
        self._clock = clock
        self._mask = np.int32(-1 << (32 - max_bits))
        self._encoding = Encoding.PCM_16
        self._breaks = 0
        # Where the last take ended: in the run, and on the monotonic clock.
        self._position_s = 0.0
        self._end_s: float | None = None

    def split(self, blocks: Iterator[Block | None]) -> Iterator[Source]:
        masked = (block and replace(block, samples=block.samples & self._mask) for block in blocks)
        for key, group in itertools.groupby(masked, self._key):
            if key:
                yield self._source(key[1], filter(None, group))

    def _key(self, block: Block | None) -> tuple[int, AudioFormat] | None:
        if not block:
            return None
        self._breaks += block.overflowed
        # The bit depth never shrinks, since silence looks like 16 bits on any device.
        self._encoding = max(
            self._encoding, depth_of(block.samples), key=lambda encoding: encoding.width_bytes
        )
        return self._breaks, AudioFormat(block.rate_hz, block.samples.shape[1], self._encoding)

    def _source(self, audio: AudioFormat, blocks: Iterator[Block]) -> Source:
        first = next(blocks)
        if self._end_s is not None:
            self._position_s += max(0, first.start_s - self._end_s)
        start_s, offset_s = self._position_s, self._clock.offset_s
        origin_s = first.start_s + offset_s

        def samples() -> Iterator[Samples]:
            nonlocal origin_s
            frames = 0
            for block in itertools.chain([first], blocks):
                origin_s = block.start_s + offset_s - frames / audio.rate_hz
                frames += len(block.samples)
                self._position_s, self._end_s = start_s + frames / audio.rate_hz, block.end_s
                is_narrow = audio.encoding is Encoding.PCM_16
                yield (block.samples >> 16).astype(np.int16) if is_narrow else block.samples

        take = Take(start_s, lambda at_s: self._clock.local(origin_s + at_s), self._clock.state)
        return Source("mic", audio, samples(), take=take)
