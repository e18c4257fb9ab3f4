"""The loop: a source goes in, and what happens to it comes out as events, in order."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aru.audio.samples import Samples, channel_of
from aru.audio.source import Source
from aru.audio.windows import Floats
from aru.detectors.model import Model
from aru.errors import AruError
from aru.pipeline.scoring import Window
from aru.pipeline.segments import Ended, Kept, Muted, Segmenter
from aru.pipeline.speech import Judged, Speech, judging_stream


@dataclass(frozen=True, slots=True)
class Heard:
    """A block of the channel that is scored, with full scale at 1."""

    samples: Floats


@dataclass(frozen=True, slots=True)
class Scored:
    window: Window
    flagged: bool


Event = Heard | Scored | Kept | Muted | Ended


class Detector:
    """A model, and how it is applied. Channels count from 1."""

    def __init__(self, model: Model, threshold: float | None = None, channel: int = 1) -> None:
        self.model = model
        self.threshold = float(model.file.threshold if threshold is None else threshold)
        self.channel = channel
        if not 0 <= self.threshold <= 1:
            raise AruError(f"The threshold {self.threshold} is not a score. Give one from 0 to 1.")
        if channel < 1:
            raise AruError(f"There is no channel {channel}. Channels count from 1, which is the left.")

    def listen(
        self,
        source: Source,
        audit_share: float = 0,
        speech: Speech = "mute",
        draw: Callable[[], float] = random.random,
    ) -> Iterator[Event]:
        """If the source fails part-way, all that it gave is scored and kept before its error is raised."""
        stream = judging_stream(self.model, source.format, self.channel, speech)
        segmenter = Segmenter(source.format.rate_hz, self.threshold, audit_share, draw)
        failure = None
        try:
            for block in source.blocks:
                mono = self.mono(block, source.name)
                yield Heard(mono)
                segmenter.hear(block)
                yield from self._judge(stream.push(block, mono), segmenter)
        except AruError as error:
            failure = error
        yield from self._judge(stream.finish(), segmenter)
        yield from segmenter.finish()
        if failure:
            raise failure

    def mono(self, block: Samples, name: str) -> Floats:
        return channel_of(block, self.channel, name)

    def _judge(self, windows: list[Judged], segmenter: Segmenter) -> Iterator[Event]:
        for window, is_speech in windows:
            yield Scored(window, window.score >= self.threshold)
            yield from segmenter.judge(window.score, window.label, is_speech)
