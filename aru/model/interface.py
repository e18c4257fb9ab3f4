"""What every detector offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from aru.audio.windows import Floats
from aru.model.model_file import ModelFile

# The setting of a model whose verdicts have a score for speech.
SPEECH_THRESHOLD = "speech_threshold"


@dataclass(frozen=True, slots=True)
class Call:
    """One call of a named target, timed more finely than the windows."""

    start_s: float
    end_s: float
    label: str
    score: float
    # The channel that heard it, counted from 1.
    channel: int = 1


class Verdict(NamedTuple):
    """A window's score, from a model that has more to say about it."""

    score: float
    # From a model with named targets: the likeliest one, and the calls that it reports.
    label: str = ""
    calls: tuple[Call, ...] = ()
    # From a model that also listens for people: its score for speech.
    speech: float | None = None


def verdict_of(score: float | Verdict) -> Verdict:
    return score if isinstance(score, Verdict) else Verdict(score)


class Scorer(Protocol):
    """Scores one mono stream at the model rate, in 0..1, a window at a time and in order."""

    def push(self, samples: Floats) -> Sequence[float | Verdict]:
        """The scores that these samples complete. How the stream is cut up never changes them."""

    def finish(self) -> Sequence[float | Verdict]:
        """The remaining scores, which bring the total to `window_count` of the samples pushed."""


class Model(Protocol):
    file: ModelFile

    def scorer(self) -> Scorer:
        """A scorer for a new stream."""
