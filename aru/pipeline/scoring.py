"""From one channel at any rate to timed window scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from aru.audio.files import open_file
from aru.audio.resampling import Resampling, ToModelRate
from aru.audio.samples import Samples, channel_of
from aru.audio.windows import HOP_S, WINDOW_S, Floats
from aru.model.feature_settings import resampling_of
from aru.model.interface import Call, Model, Verdict, verdict_of


@dataclass(frozen=True, slots=True)
class Window:
    """One second of a source, and its score."""

    start_s: float
    end_s: float
    score: float
    # From models with named targets: the likeliest one, and the calls that this window is the one to report.
    label: str = ""
    calls: tuple[Call, ...] = ()
    # From models that also listen for people: the score for speech.
    speech: float | None = None
    # The channel that scored highest, counted from 1.
    channel: int = 1


class ScoreStream:
    """Scores mono blocks of any size."""

    def __init__(self, model: Model, rate_hz: int) -> None:
        self._scorer = model.scorer()
        self._resampler = ToModelRate(rate_hz, resampling_of(model.file))
        self._rate_hz = rate_hz
        self._samples = 0
        self._windows = 0

    def push(self, samples: Samples) -> list[Window]:
        self._samples += len(samples)
        return self._timed(self._scorer.push(self._resampler.push(samples)))

    def finish(self) -> list[Window]:
        return self._timed([*self._scorer.push(self._resampler.finish()), *self._scorer.finish()])

    def _timed(self, scores: Sequence[float | Verdict]) -> list[Window]:
        heard_s = self._samples / self._rate_hz
        first, self._windows = self._windows, self._windows + len(scores)
        return [
            Window(index * HOP_S, min(index * HOP_S + WINDOW_S, heard_s), *verdict)
            for index, verdict in enumerate(map(verdict_of, scores), first)
        ]


def score(model: Model, samples: Samples, rate_hz: int) -> list[Window]:
    """Score a whole mono array."""
    stream = ScoreStream(model, rate_hz)
    return stream.push(samples) + stream.finish()


def blocks_at_model_rate(path: Path, channel: int, resampling: Resampling) -> Iterator[Floats]:
    """One channel of a file, exactly as the loop would hear it."""
    with open_file(path) as source:
        resampler = ToModelRate(source.format.rate_hz, resampling)
        for block in source.blocks:
            yield resampler.push(channel_of(block, channel, source.name))
    yield resampler.finish()
