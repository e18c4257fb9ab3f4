"""How well a target's own examples are found when each is held out: its default threshold, and its card."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aru.detectors.protonet.bank import false_calls_per_hour
from aru.detectors.protonet.excerpts import examples_table
from aru.detectors.protonet.features import band_hz
from aru.detectors.protonet.likeness import Embeddings
from aru.detectors.protonet.search import score_of
from aru.detectors.protonet.target import EmbeddedSound, EnrolledTarget, similarity_to, stacked
from aru.text import one_line

# How far the threshold is set from a score of 0.5 towards that of the examples, and where that stops.
_EXAMPLE_SHARE, _MOST_FOR_EXAMPLES = 0.15, 0.7
_HIGHER_THRESHOLDS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
# In false calls. Audio that is dropped is gone, and an example stands for the calls around it too.
_LOST_EXAMPLE_COST = 5


class ExampleScores(NamedTuple):
    # Whether each specimen was scored without its whole recording, or only without itself.
    by_recording: bool
    # Log-odds. A lone example has none.
    examples: NDArray[np.float64]
    ignored: NDArray[np.float64]


def held_out(target: EnrolledTarget) -> ExampleScores:
    by_recording = len({example.place.recording for example in target.examples}) > 1

    def log_odds(specimens: Sequence[EmbeddedSound]) -> NDArray[np.float64]:
        values = []
        for held in specimens:
            examples, ignored = (
                [other for other in kind if not _go_together(other, held, by_recording)]
                for kind in (target.examples, target.ignored)
            )
            if examples:
                similarity, segment = similarity_to(examples, ignored), Embeddings.from_rows(stacked([held]))
                closeness = similarity.closeness(segment) - similarity.doubt(segment)
                values.append(target.calibration.log_odds(closeness).item())
        return np.array(values)

    return ExampleScores(by_recording, log_odds(target.examples), log_odds(target.ignored))


def _go_together(one: EmbeddedSound, other: EmbeddedSound, by_recording: bool) -> bool:
    return one.place.recording == other.place.recording if by_recording else one is other


def default_threshold(scores: ExampleScores) -> float:
    """Examples that are very like each other can afford a higher one, and wrong marks may call for it."""
    typical = float(np.median(scores.examples)) if len(scores.examples) else 0
    lowest = min(round(score_of(_EXAMPLE_SHARE * max(0, typical)), 2), _MOST_FOR_EXAMPLES)
    if not scores.by_recording:
        # Calls elsewhere may score far under those of one recording.
        return lowest

    def cost(threshold: float) -> int:
        lost = sum(score_of(example) < threshold for example in scores.examples)
        return _LOST_EXAMPLE_COST * lost + sum(score_of(other) >= threshold for other in scores.ignored)

    return min((lowest, *(threshold for threshold in _HIGHER_THRESHOLDS if threshold > lowest)), key=cost)


def card_of(
    targets: Sequence[EnrolledTarget], checks: Sequence[ExampleScores], threshold: float, encoder_name: str
) -> str:
    sections = [
        "\n".join(map(one_line, _lines(target, scores, threshold)))
        for target, scores in zip(targets, checks, strict=True)
    ]
    rate = false_calls_per_hour(threshold)
    ending = (
        f"Threshold: {threshold:g}. Expect about {float(f'{rate:.1g}'):g} false calls"
        f"{' of other target' * (len(targets) > 1)} in an hour of other birds calling without a break.\n"
        "A quiet site gives fewer, and a bird that sounds like the target gives more.\n"
        f"The model inherits the credits and licences of its encoder, {one_line(encoder_name)}."
    )
    return "\n\n".join([*sections, ending]) + "\n"


def _lines(target: EnrolledTarget, scores: ExampleScores, threshold: float) -> Iterator[str]:
    examples, (low_hz, high_hz) = target.examples, band_hz(target.band_weights)
    recordings = len({example.place.recording for example in examples})
    counts = f"{_counted(len(examples), 'example')} from {_counted(recordings, 'recording')}"
    yield f"{target.label}: {counts}, {low_hz:.0f} to {high_hz:.0f} Hz"
    held_out = zip_longest(examples, map(score_of, scores.examples))
    yield from examples_table(
        ((score, example.place.span_s, example.place.source) for example, score in held_out), threshold
    )
    if scores.by_recording:
        found = sum(score_of(example) >= threshold for example in scores.examples)
        yield f"  {found} of {len(examples)} are found by the examples of the other recordings alone."
    else:
        yield "  One recording cannot show how many calls will be found in others. Add examples from more."
    if target.ignored:
        yield f"  It has learned {_counted(len(target.ignored), 'sound')} to ignore."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
