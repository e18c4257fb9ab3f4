"""A model of one species: its labels, its threshold, and what to expect of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, logit

from aru.errors import AruError
from aru.evaluation.metrics import Doubles, auc
from aru.evaluation.scored import ScoredRecording
from aru.evaluation.summary import audio_kept
from aru.evaluation.targets import about_targets
from aru.labels.collection import read_labelled
from aru.labels.recording import Event, LabelledRecording, in_order
from aru.model.model_file import ANY_BIRD, any_of
from aru.text import one_line
from aru.training.held_out import CROSS_VALIDATED
from aru.training.plan import Plan

MIN_CALLS = 5
# The threshold keeps at least this share of the held-out calls. It goes lower while that keeps little else,
# down to a margin under the lowest of them.
WANTED_CALLS, CHEAP_AUDIO, MARGIN_LOGITS = 0.75, 0.07, 2.0
_LOGITS = np.linspace(-8, 8, 161)
# Beyond either of these, the labels are more likely wrong than the target hard.
_MIN_AUC, _MAX_AUDIO = 0.8, 0.5
_DOUBTS_SHOWN = 3
_AFTER_ANY_END_S = 1e9


class _ScoredCall(NamedTuple):
    score: float
    where: str


def read_for_targets(plan: Plan, targets: Sequence[str]) -> list[LabelledRecording]:
    """The labelled recordings, in which only the targets count as birds."""
    if any(name.strip().lower() in ("", ANY_BIRD) for name in targets):
        raise AruError("--target takes the label of one species or sound. To keep every bird, leave it out.")
    labelled = read_labelled(plan.paths, plan.split, for_targets=True)
    recordings = about_targets(labelled, targets, True, "Give one of them as --target.")
    calls = [len(_calls_in(recording)) for recording in recordings if recording.has_bird]
    name = name_of(targets)
    if sum(calls) < MIN_CALLS:
        raise AruError(
            f"Calls of {name} that are marked: {sum(calls)}. Training takes {MIN_CALLS}, and does well with "
            "30. To find more, search with `aru enroll`, and mark its clips in `aru report`."
        )
    if len(calls) < 2:
        raise AruError(
            f"All the calls of {name} are in one recording, which cannot show what would be kept in another. "
            "Mark some in a second one."
        )
    if len(calls) == len(recordings):
        raise AruError(
            f"Every recording has {name}, so nothing shows what to pass over. Add some without it, each with "
            "an empty label file, or mark some clips as wrong."
        )
    return list(map(_with_unmarked_time_unsure, recordings))


def name_of(targets: Sequence[str]) -> str:
    return one_line(any_of(targets))


def _calls_in(recording: LabelledRecording) -> list[Event]:
    """A clip that is labelled as a whole counts as one call."""
    if recording.events is None:
        return [Event(0, _AFTER_ANY_END_S, "")] * recording.has_bird
    return [event for event in recording.events if event.kind == "bird"]


def _with_unmarked_time_unsure(recording: LabelledRecording) -> LabelledRecording:
    """People mark only a few of the calls in a recording."""
    if not (recording.has_bird and recording.events):
        return recording
    gaps, marked_until_s = [], 0.0
    for event in in_order(recording.events):
        if event.start_s > marked_until_s:
            gaps.append(Event(marked_until_s, event.start_s, "", "unknown"))
        marked_until_s = max(marked_until_s, event.end_s)
    gaps.append(Event(marked_until_s, _AFTER_ANY_END_S, "", "unknown"))
    return replace(recording, events=tuple(in_order([*recording.events, *gaps])))


class HeldOutScores:
    """Each recording's scores, from a model that did not train on it."""

    def __init__(self, scored: Sequence[ScoredRecording]) -> None:
        self._others = [result for result in scored if not result.recording.has_bird]
        self._calls = sorted(call for result in scored for call in _scored_calls(result))
        self._call_scores = np.array([call.score for call in self._calls])

    def threshold(self) -> float:
        """It leans towards keeping, since a recorder cannot get back what it drops."""
        # On average, k in n + 1 new calls score under the kth lowest of n.
        rank = max(1, int((1 - WANTED_CALLS) * (len(self._calls) + 1)))
        lowest, for_calls = logit(self._call_scores[[0, rank - 1]])
        cheap = (logit for logit in _LOGITS if audio_kept(self._others, expit(logit)) <= CHEAP_AUDIO)
        chosen = min(for_calls, max(next(cheap, np.inf), lowest - MARGIN_LOGITS))
        # Rounded down to a step, so that rounding cannot drop the call that set the threshold.
        return float(expit(_LOGITS[max(np.searchsorted(_LOGITS, chosen, "right") - 1, 0)]))

    def as_text(self, threshold: float, name: str) -> str:
        calls, kept = len(self._calls), int((self._call_scores >= threshold).sum())
        audio, others = audio_kept(self._others, threshold), len(self._others)
        lines = [
            CROSS_VALIDATED,
            # The threshold was set on these calls, and a new one is as likely as any to be the lowest.
            f"Expect it to keep {kept / (calls + 1):.0%} of the calls of {name} ({_interval(kept, calls)}). "
            f"The trials kept {kept} of {calls}.",
            f"Expect it to keep {audio:.0%} of other audio ({_interval(audio * others, others)}), if that "
            f"is like your {others} recordings without {name}.",
        ]
        other_scores = np.concatenate([other.scores for other in self._others])
        truth = np.repeat(np.array([1, 0], np.int8), [calls, len(other_scores)])
        if audio > _MAX_AUDIO or auc(truth, np.concatenate([self._call_scores, other_scores])) < _MIN_AUC:
            lines.append(
                f"It can hardly tell {name} from the other sounds, so do not rely on it. Check that each "
                f"mark is on {name} and that the other recordings lack it, or mark more calls."
            )
        return "\n".join([*lines, *self._doubts(threshold, name)])

    def _doubts(self, threshold: float, name: str) -> Iterator[str]:
        if missed := [call.where for call in self._calls[:_DOUBTS_SHOWN] if call.score < threshold]:
            yield f"\nThese marks sound least like the rest. Listen whether they are {name}:"
            yield from (f"  {where}" for where in missed)
        usual = np.median(self._call_scores)
        best = (
            _ScoredCall(other.scores.max(), _place(other, other.spans_s[other.scores.argmax(), 0]))
            for other in self._others
        )
        if alike := [call.where for call in sorted(best, reverse=True)[:_DOUBTS_SHOWN] if call.score > usual]:
            yield f"\nThese sound more like {name} than most of your marks do. Listen whether they hold it:"
            yield from (f"  {where}" for where in alike)


def _scored_calls(scored: ScoredRecording) -> Iterator[_ScoredCall]:
    """A call has the score of the best window that reaches it."""
    starts_s, ends_s = scored.spans_s.T
    for call in _calls_in(scored.recording):
        reaching: Doubles = scored.scores[(starts_s < call.end_s) & (ends_s > call.start_s)]
        yield _ScoredCall(reaching.max(initial=0), _place(scored, call.start_s))


def _place(scored: ScoredRecording, time_s: float) -> str:
    return f"{one_line(str(scored.recording.path))} at {time_s:.1f} s"


def _interval(kept: float, count: int) -> str:
    """Clopper and Pearson's, of 95%. For audio it counts recordings, since the seconds of one are alike."""
    low = betaincinv(kept, count - kept + 1, 0.025) if kept else 0
    high = betaincinv(kept + 1, count - kept, 0.975) if kept < count else 1
    return f"{low:.0%} to {high:.0%}"
