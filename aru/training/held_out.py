"""What the held-out recordings say of a new model.

They give counts, and no recall or F1. They are often few, and marked clips were chosen by a model, so
they lack the birds that it missed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from aru.evaluation.metrics import Flags
from aru.evaluation.scored import ScoredRecording
from aru.labels.recording import BIRD, NO_BIRD, window_truth
from aru.text import table

# The fewest birds or false alarms, in clips or seconds, from which anything is concluded.
MIN_TO_JUDGE = 10
# A gain counts only if tossing a coin for each changed answer would seldom match it.
MAX_CHANCE = 0.05

CROSS_VALIDATED = (
    "Each recording was scored by a trial model that never heard it. The saved one has heard all."
)
_NOTHING_HELD_OUT = (
    "Nothing was held out, so there is nothing to judge it on. That takes labels from two recordings, "
    "and a --hold-out above 0.\nTry it on other recordings with `aru evaluate`."
)


@dataclass(frozen=True)
class _Change:
    """Whether each of the same clips and seconds was answered rightly, before and after."""

    before: Flags
    after: Flags

    @property
    def mended(self) -> int:
        return int((self.after & ~self.before).sum())

    @property
    def broken(self) -> int:
        return int((self.before & ~self.after).sum())

    @property
    def gain(self) -> int:
        return self.mended - self.broken

    @property
    def is_clear_gain(self) -> bool:
        return self.gain > 0 and bdtr(self.broken, self.mended + self.broken, 0.5) <= MAX_CHANCE


def on_its_own(scored: Sequence[ScoredRecording], threshold: float) -> str:
    if not scored:
        return _NOTHING_HELD_OUT
    birds, others = (len(_flags(scored, threshold, truth)) for truth in (BIRD, NO_BIRD))
    notes = [
        *_too_few(birds, "the birds that it loses", "a bird"),
        *_too_few(others, "false alarms", "no bird"),
    ]
    return "\n".join([*_table({"flagged": (scored, threshold)}), *notes])


def before_and_after(
    before: Sequence[ScoredRecording], after: Sequence[ScoredRecording], threshold: float
) -> str:
    if not after:
        return _NOTHING_HELD_OUT
    columns = {"flagged before": (before, threshold), "flagged after": (after, threshold)}
    birds = _Change(*(_flags(*column, BIRD) for column in columns.values()))
    others = _Change(*(~_flags(*column, NO_BIRD) for column in columns.values()))
    alarms = int((~others.before | ~others.after).sum())
    lines = [
        *_table(columns),
        "",
        _verdict(birds, others, alarms),
        *_too_few(len(birds.after), "the birds that it loses", "a bird"),
        *_too_few(alarms, "false alarms", "a false alarm"),
        CROSS_VALIDATED,
    ]
    return "\n".join(lines)


def _verdict(birds: _Change, others: _Change, alarms: int) -> str:
    enough_birds, enough_alarms = len(birds.after) >= MIN_TO_JUDGE, alarms >= MIN_TO_JUDGE
    gains, losses = [], []
    if enough_alarms and others.is_clear_gain:
        gains.append(f"false alarms fell by {others.gain}")
    if enough_birds and birds.is_clear_gain:
        gains.append(f"birds found rose by {birds.gain}")
    # What is dropped is gone, so even one lost bird is told.
    if birds.gain < 0:
        losses.append(f"birds found fell by {-birds.gain}")
    if enough_alarms and others.gain < 0:
        losses.append(f"false alarms rose by {-others.gain}")
    if gains and losses:
        return f"It helped at a cost: {gains[0]}, but {losses[0]}."
    if gains:
        return f"It helped: {' and '.join(gains)}."
    if losses:
        return f"It is worse: {' and '.join(losses)}. Keep the model that you had."
    if enough_alarms or (enough_birds and not alarms):
        return "It is no better, beyond what chance could give. Keep the model that you had, or mark more."
    return "There is too little to judge whether it helped. Mark more clips."


def _too_few(count: int, question: str, what: str) -> Iterator[str]:
    if count < MIN_TO_JUDGE:
        yield f"Too little to judge {question}: {count} held out with {what}, and it takes {MIN_TO_JUDGE}."


def _table(columns: dict[str, tuple[Sequence[ScoredRecording], float]]) -> Iterator[str]:
    recordings = [result.recording for result in next(iter(columns.values()))[0]]
    groups = {recording.group.casefold() for recording in recordings}
    yield f"Recordings held out: {len(recordings)}. Days or groups that they come from: {len(groups)}."
    rows: list[Sequence[object]] = [("", "held out", *columns)]
    for unit, is_timed in (("Clips", False), ("Seconds", True)):
        for what, truth in (("a bird", BIRD), ("no bird", NO_BIRD)):
            flags = [
                _flags([s for s in scored if (s.recording.events is not None) == is_timed], threshold, truth)
                for scored, threshold in columns.values()
            ]
            if len(flags[0]):
                rows.append((f"{unit} with {what}", len(flags[0]), *(flag.sum() for flag in flags)))
    yield from table(rows, indent=2)


def _flags(scored: Sequence[ScoredRecording], threshold: float, truth: int) -> Flags:
    """Whether each clip with this truth is flagged, and each such second of the timed recordings."""
    scores: list[float] = []
    for result in scored:
        if result.recording.events is not None:
            # Windows overlap by half, so every other one counts each sound once.
            scores.extend(
                result.scores[::2][window_truth(result.recording.events, result.spans_s[::2]) == truth]
            )
        elif result.recording.has_bird == truth:
            scores.append(result.scores.max())
    return np.array(scores) >= threshold
