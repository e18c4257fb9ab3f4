"""The loop: a source goes in, and what happens to it comes out as events, in order."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral

from aru.audio.dead_air import Health
from aru.audio.samples import Samples, check_channel
from aru.audio.source import Portion, Source
from aru.config import SpeechMode
from aru.errors import AruError
from aru.labels.cover import Cover
from aru.model.interface import Model
from aru.pipeline.channels import CallFilter, ChannelStream, JudgedWindow
from aru.pipeline.replay import ReplayStream
from aru.pipeline.scoring import Window
from aru.pipeline.segments import Muted, SegmentAudio, SegmentEnd, Segmenter
from aru.pipeline.speech import speech_model_of


@dataclass(frozen=True, slots=True)
class Heard:
    """A block of the channels that are scored, as the source gave it."""

    samples: Samples


@dataclass(frozen=True, slots=True)
class Scored:
    """A window has been scored."""

    window: Window
    flagged: bool
    # The window before repeated calls were taken out, which depends on the threshold. It is stored for a
    # later replay.
    verdict: JudgedWindow


LoopEvent = Heard | Portion | Scored | SegmentAudio | Muted | SegmentEnd | Health


class Detector:
    """A model, and how it is applied. Channels count from 1, and with none chosen all are scored."""

    def __init__(self, model: Model, threshold: float | None = None, channel: int | None = None) -> None:
        self.model = model
        self.threshold = float(model.file.threshold if threshold is None else threshold)
        self.channel = channel
        if not 0 <= self.threshold <= 1:
            raise AruError(f"The threshold {self.threshold} is not a score. Give one from 0 to 1.")
        if channel is not None and not (isinstance(channel, Integral) and channel >= 1):
            raise AruError(f"There is no channel {channel!r}. Channels count from 1, which is the left.")

    def listen(
        self,
        source: Source,
        audit_share: float = 0,
        speech: SpeechMode = "mute",
        draw: Callable[[], float] = random.random,
        verdicts: bytes | None = None,
    ) -> Iterator[LoopEvent]:
        """Run the loop. If the source fails part-way, all that it gave is kept before its error is raised.

        With the packed `verdicts` of an earlier hearing, nothing is scored.
        """
        source = source.searched_for(self.model.file.label)
        audio, channel = source.format, self.channel
        check_channel(channel or 1, audio.channels, source.name)
        stream: ChannelStream | ReplayStream
        if verdicts is None:
            speech_model = speech_model_of(self.model, speech)
            stream = ChannelStream(
                self.model,
                audio.rate_hz,
                audio.channels,
                channel,
                speech_model=speech_model,
                gaps=source.gaps,
            )
        else:
            stream = ReplayStream(verdicts, source, channel, mutes=speech == "mute")
        muted = Cover((start / audio.rate_hz, end / audio.rate_hz) for start, end, _ in source.muted)
        segmenter = Segmenter(audio.rate_hz, self.threshold, audit_share, draw, muted)
        calls = CallFilter(self.threshold)

        def judge(portions: list[Portion], verdicts: list[JudgedWindow]) -> Iterator[LoopEvent]:
            yield from portions
            for window, is_speech in verdicts:
                yield Scored(calls.apply(window), window.score >= self.threshold, (window, is_speech))
                yield from segmenter.judge(window.score, window.label, is_speech, window.channel)

        failure = None
        try:
            for block in source.blocks:
                yield Heard(block[:, channel - 1 : channel] if channel else block)
                segmenter.hear(block)
                yield from judge(*stream.push(block))
        except AruError as error:
            failure = error
        yield from judge(*stream.finish())
        yield from segmenter.finish()
        yield stream.dead_air.health
        if failure:
            raise failure
