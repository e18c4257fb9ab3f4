"""Every figure of an evaluation. One that the labels cannot give is NaN."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context

import numpy as np

from aru.audio.windows import HOP_S
from aru.evaluation.metrics import auc, precision_recall_f1, share, threshold_for_recall
from aru.evaluation.noise import noise_scores
from aru.evaluation.scored import ScoredRecording
from aru.evaluation.trials import Trials, clip_trials, window_trials
from aru.labels.cover import ROUNDING_S, Cover
from aru.pipeline.padding import highest_in_reach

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
class Judgement:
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
    windows: Judgement | None
    clips: Judgement | None
    false_alarms: dict[str, FalseAlarms]
    # How often each timed label was taken for a bird, so that a misread one can be spotted.
    bird_labels: dict[str, int]


def summarise(scored: Sequence[ScoredRecording], threshold: float, wanted_recall: float) -> Summary:
    timed = [each for each in scored if each.recording.events is not None]
    clips = [each for each in scored if each.recording.events is None]
    events = (event for each in timed for event in each.recording.events or ())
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
) -> Judgement:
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
    return Judgement(
        recordings=len(scored),
        duration_s=sum(each.duration_s for each in scored),
        bird=birds,
        no_bird=len(trials.truth) - birds,
        auc=auc(*trials),
        at_threshold=outcome(threshold),
        for_wanted_recall=outcome(needed) if birds else None,
    )


def windows_flagged(scored: Sequence[ScoredRecording], threshold: float) -> float:
    flagged = sum(int((each.scores >= threshold).sum()) for each in scored)
    return share(flagged, sum(len(each.scores) for each in scored))


def audio_kept(scored: Sequence[ScoredRecording], threshold: float) -> float:
    kept_s = sum(_kept(each, threshold).total_s for each in scored)
    return share(kept_s, sum(each.duration_s for each in scored))


def calls_kept(scored: Sequence[ScoredRecording], threshold: float) -> float:
    """The share of timed bird labels that lie wholly inside kept audio, or NaN if there are none."""
    kept = calls = 0
    for each in scored:
        spans_s = [
            (event.start_s, min(event.end_s, each.duration_s))
            for event in each.recording.events or ()
            if event.kind == "bird" and event.start_s < each.duration_s
        ]
        lengths_s = np.array([end_s - start_s for start_s, end_s in spans_s])
        kept += int((_kept(each, threshold).seconds_in(spans_s) >= lengths_s - ROUNDING_S).sum())
        calls += len(spans_s)
    return share(kept, calls)


def _kept(scored: ScoredRecording, threshold: float) -> Cover:
    hops = np.flatnonzero(highest_in_reach(scored.scores >= threshold))
    return Cover((HOP_S * (hops[:, None] + (0, 1))).clip(0, scored.duration_s).tolist())
