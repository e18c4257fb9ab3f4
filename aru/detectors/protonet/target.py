"""An enrolled target: its examples, the sounds to ignore, and what its likenesses score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.bank import Calibration
from aru.detectors.protonet.features import FRAMES_PER_S, MIN_CALL_FRAMES, Frames, band_weights_in
from aru.detectors.protonet.likeness import SEGMENT_WIDTH, Similarity, embedding_of, embeddings_of, grid_of
from aru.model.operations import Operations

_SHORTEST_SHARE, _LONGEST_SHARE, _LENGTH_RATIO = 0.7, 1.5, 1.3
_ARRAYS = ("embeddings", "spectra_db")


class ExampleSource(NamedTuple):
    """Where a sound was heard."""

    # A file, or a clip that was marked.
    source: str
    # The recording that the source was cut from, or else the source.
    recording: str
    first: int
    end: int

    @property
    def span_s(self) -> tuple[float, float]:
        return self.first / FRAMES_PER_S, self.end / FRAMES_PER_S


@dataclass(frozen=True)
class EmbeddedSound:
    """An example, or a sound to ignore."""

    place: ExampleSource
    embedding: Floats
    # Its mean level over the floor, in each band.
    spectrum_db: Floats


class EnrolledTarget:
    # The encoder blurs time by about this much, so a click would otherwise count twice.
    min_period_frames: ClassVar[int] = 5

    def __init__(
        self,
        label: str,
        examples: Sequence[EmbeddedSound],
        ignored: Sequence[EmbeddedSound],
        calibration: Calibration,
    ) -> None:
        self.label, self.examples, self.ignored, self.calibration = label, examples, ignored, calibration
        self.grid = grid_of(lengths_to_try(examples))
        self.band_weights = band_weights_in(np.mean([example.spectrum_db for example in examples], axis=0))
        self._similarity = similarity_to(examples, ignored)

    @property
    def segment_operations(self) -> Operations:
        """Each value is averaged, weighted, squared and scaled before its products."""
        vectors = 1 + len(self.examples)
        return Operations(vectors, (4 + vectors) * SEGMENT_WIDTH)

    def log_odds(self, totals: Floats, starts: Frames, lengths: Frames) -> Floats:
        return self.calibration.log_odds(self._similarity.closeness(embeddings_of(totals, starts, lengths)))

    def doubt(self, totals: Floats, first: int, end: int) -> float:
        return (
            self._similarity.doubt(embedding_of(totals, first, end)) * self.calibration.log_odds_per_closeness
        )

    def settings(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "calibration": self.calibration._asdict(),
            "examples": [example.place._asdict() for example in self.examples],
            "ignored": [specimen.place._asdict() for specimen in self.ignored],
        }

    def arrays(self, index: int) -> dict[str, NDArray[Any]]:
        specimens = [*self.examples, *self.ignored]
        return {
            f"target{index}_embeddings": stacked(specimens),
            f"target{index}_spectra_db": np.array([specimen.spectrum_db for specimen in specimens]),
        }

    @classmethod
    def read(cls, settings: Mapping[str, Any], arrays: Mapping[str, Any], index: int) -> "EnrolledTarget":
        places = [ExampleSource(**place) for place in (*settings["examples"], *settings["ignored"])]
        rows = zip(places, *(arrays[f"target{index}_{name}"] for name in _ARRAYS), strict=True)
        specimens, count = [EmbeddedSound(*row) for row in rows], len(settings["examples"])
        calibration = Calibration(**settings["calibration"])
        return cls(settings["label"], specimens[:count], specimens[count:], calibration)


def stacked(specimens: Sequence[EmbeddedSound]) -> Floats:
    return np.array([specimen.embedding for specimen in specimens], np.float32).reshape(
        len(specimens), SEGMENT_WIDTH
    )


def similarity_to(examples: Sequence[EmbeddedSound], ignored: Sequence[EmbeddedSound] = ()) -> Similarity:
    return Similarity(stacked(examples), stacked(ignored))


def lengths_to_try(examples: Sequence[EmbeddedSound]) -> Frames:
    lengths = [example.place.end - example.place.first for example in examples]
    # Among many examples the odd ones are left out, or each round of marks would widen the range.
    short, long = np.quantile(lengths, [0.1, 0.9], method="nearest")
    shortest, longest = max(MIN_CALL_FRAMES, short * _SHORTEST_SHARE), long * _LONGEST_SHARE
    count = int(np.ceil(np.log(longest / shortest) / np.log(_LENGTH_RATIO))) + 1
    return np.unique(np.rint(np.geomspace(shortest, longest, count)).astype(np.intp))
