"""Every figure of an evaluation. One that the labels cannot give is NaN."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context

import numpy as np

from aru.audio.windows import HOP_S
from aru.evaluation.metrics import Doubles, auc, precision_recall_f1, share, threshold_for_recall
from aru.evaluation.scored import ScoredRecording
from aru.evaluation.trials import Trials, clip_trials, window_trials
from aru.labels.cover import ROUNDING_S, Cover
from aru.labels.recording import NO_BIRD, Event, window_truth
from aru.pipeline.padding import highest_in_reach

BACKGROUND = "background"


def noise_scores(scored: Sequence[ScoredRecording]) -> dict[str, Doubles]:
    """The scores by class of sound, in lower case and in order. A window with two sounds counts for both."""
    by_class = defaultdict(list)
    for result in scored:
        if result.recording.events is not None:
            for label, scores in _timed_noise(result, result.recording.events):
                by_class[label].append(scores)
        elif not result.recording.has_bird:
            by_class[result.recording.label.lower() or BACKGROUND].append(result.scores)
    joined = {label: np.concatenate(by_class[label]) for label in sorted(by_class)}
    return {label: scores for label, scores in joined.items() if len(scores)}


def _timed_noise(scored: ScoredRecording, events: Sequence[Event]) -> Iterator[tuple[str, Doubles]]:
    bird_free = window_truth(events, scored.spans_s) == NO_BIRD
    spans_s, scores = scored.spans_s[bird_free], scored.scores[bird_free]
    starts_s, ends_s = spans_s.T.copy()
    sounds = defaultdict(list)
    for event in events:
        if event.kind == "other":
            sounds[event.label.lower()].append((event.start_s, event.end_s))
    unnamed = np.ones(len(scores), bool)
    for label, sound_s in sounds.items():
        # Only nearby windows are looked at, as every label may have a text of its own.
        near = slice(ends_s.searchsorted(np.min(sound_s)), starts_s.searchsorted(np.max(sound_s)))
        heard = Cover(sound_s).seconds_in(spans_s[near]) > ROUNDING_S
        unnamed[near] &= ~heard
        yield label, scores[near][heard]
    yield BACKGROUND, scores[unnamed]


# A threshold is rounded down for printing, so that typing it back still gives the recall.
_PRINTABLE = Context(prec=4, rounding=ROUND_FLOOR)


@dataclass(frozen=True)
class Outcome:
    """The figures at one threshold."""

    threshold: float
    precision: float
    recall: float
    f1: float
    windows_flagged: float
    audio_kept: float
    calls_kept: float


@dataclass(frozen=True)
class Performance:
    """The figures of the windows under timed labels, or of the clips that are labelled as a whole."""

    recordings: int
    duration_s: float
    bird: int
    no_bird: int
    auc: float
    at_threshold: Outcome
    for_wanted_recall: Outcome | None


@dataclass(frozen=True)
class FalseAlarms:
    windows: int
    flagged: float


@dataclass(frozen=True)
class Summary:
    threshold: float
    wanted_recall: float
    windows: Performance | None
    clips: Performance | None
    false_alarms: dict[str, FalseAlarms]
    # How often each timed label was taken for a bird, so that a misread one can be spotted.
    bird_labels: dict[str, int]


def summarise(scored: Sequence[ScoredRecording], threshold: float, wanted_recall: float) -> Summary:
    timed = [result for result in scored if result.recording.events is not None]
    clips = [result for result in scored if result.recording.events is None]
    events = (event for result in timed for event in result.recording.events or ())
    return Summary(
        threshold,
        wanted_recall,
        windows=_judge(timed, window_trials(timed), threshold, wanted_recall) if timed else None,
        clips=_judge(clips, clip_trials(clips), threshold, wanted_recall) if clips else None,
        false_alarms={
            label: FalseAlarms(len(scores), float((scores >= threshold).mean()))
            for label, scores in noise_scores(scored).items()
        },
        bird_labels=dict(Counter(event.label for event in events if event.kind == "bird").most_common()),
    )


def _judge(
    scored: Sequence[ScoredRecording], trials: Trials, threshold: float, wanted_recall: float
) -> Performance:
    def outcome(threshold: float) -> Outcome:
        return Outcome(
            threshold,
            *precision_recall_f1(*trials, threshold),
            windows_flagged(scored, threshold),
            audio_kept(scored, threshold),
            calls_kept(scored, threshold),
        )

    birds = int(trials.truth.sum())
    needed = float(_PRINTABLE.create_decimal(repr(threshold_for_recall(*trials, wanted_recall))))
    return Performance(
        recordings=len(scored),
        duration_s=sum(result.duration_s for result in scored),
        bird=birds,
        no_bird=len(trials.truth) - birds,
        auc=auc(*trials),
        at_threshold=outcome(threshold),
        for_wanted_recall=outcome(needed) if birds else None,
    )


def windows_flagged(scored: Sequence[ScoredRecording], threshold: float) -> float:
    flagged = sum(int((result.scores >= threshold).sum()) for result in scored)
    return share(flagged, sum(len(result.scores) for result in scored))


def audio_kept(scored: Sequence[ScoredRecording], threshold: float) -> float:
    kept_s = sum(_kept(result, threshold).total_s for result in scored)
    return share(kept_s, sum(result.duration_s for result in scored))


def calls_kept(scored: Sequence[ScoredRecording], threshold: float) -> float:
    """The share of timed bird labels that lie wholly inside kept audio, or NaN if there are none."""
    kept = calls = 0
    for result in scored:
        spans_s = [
            (event.start_s, min(event.end_s, result.duration_s))
            for event in result.recording.events or ()
            if event.kind == "bird" and event.start_s < result.duration_s
        ]
        lengths_s = np.array([end_s - start_s for start_s, end_s in spans_s])
        kept += int((_kept(result, threshold).seconds_in(spans_s) >= lengths_s - ROUNDING_S).sum())
        calls += len(spans_s)
    return share(kept, calls)


def _kept(scored: ScoredRecording, threshold: float) -> Cover:
    hops = np.flatnonzero(highest_in_reach(scored.scores >= threshold))
    return Cover((HOP_S * (hops[:, None] + (0, 1))).clip(0, scored.duration_s).tolist())
