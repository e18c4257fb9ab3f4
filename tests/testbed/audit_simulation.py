"""Audits of scores whose truth is known, through the same ledger, draws and estimates as `aru audit`."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aru.audio.windows import HOP_S
from aru.labels.recording import BIRD, UNSURE
from aru.pipeline.segments import SegmentEnd, Segmenter
from aru.results.ledger import Ledger
from aru.results.records import AUDIT_LABEL, SCORE_STEPS, Detection, Output, Place, Recording, Scores, Time
from aru.survey.audit.estimates import THRESHOLDS, Estimates, estimate
from aru.survey.audit.sampling import AudibleRecording, draw_windows
from aru.survey.audit.windows import scope_of


class Known(NamedTuple):
    """A recording's windows."""

    site: str
    duration_s: float
    scores: np.ndarray
    truth: np.ndarray


class Plan(NamedTuple):
    # How many windows each draw takes.
    draws: Sequence[int] = (200,)
    # For a live recorder, whose dropped audio is gone but for this share.
    audit_share: float | None = None
    # Whether every draw but the last sees only the first half of the recordings.
    grows: bool = False
    # How far down the last draw's list the marking gets.
    marked_share: float = 1


class Outcome(NamedTuple):
    """By trial and threshold."""

    truth: np.ndarray
    recall: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def held(self) -> np.ndarray:
        """By threshold, the share of trials whose interval holds the truth."""
        return ((self.low <= self.truth) & (self.truth <= self.high)).mean(axis=0)


def true_recalls(recordings: Sequence[Known]) -> np.ndarray:
    birds = np.concatenate([each.scores[each.truth == BIRD] for each in recordings])
    return (birds[:, None] >= THRESHOLDS).mean(axis=0)


def true_birds_kept(recordings: Sequence[Known]) -> np.ndarray:
    """A window is inside a clip if a flagged one is within a second, or one on each side is within 1.5 s."""

    def is_kept(flags: np.ndarray) -> np.ndarray:
        hops = np.convolve(flags, np.ones(6))[2:-2] > 0
        return hops[:-1] & hops[1:]

    return np.array(
        [
            np.concatenate([is_kept(r.scores >= t)[r.truth == BIRD] for r in recordings]).mean()
            for t in THRESHOLDS
        ]
    )


def simulate(
    recordings: Sequence[Known],
    threshold: float,
    plan: Plan,
    trials: int,
    seed: int = 0,
    in_clips: bool = False,
) -> dict[str, Outcome]:
    """By site, with everything under the name ''. It is of recall, or of the share of birds `in_clips`."""
    rng, audits = np.random.default_rng(seed), []
    with _ledger_of(recordings, threshold, plan) as ledger:
        scope = scope_of(ledger)
        for _ in range(trials):
            marks = {}
            audibles = [
                AudibleRecording(row, Path(row.file))
                if plan.audit_share is None
                else AudibleRecording(row, None, list(_clips(known, threshold, plan.audit_share, rng)))
                for row, known in zip(scope.recordings, recordings, strict=True)
            ]
            for number, count in enumerate(plan.draws, 1):
                is_last = number == len(plan.draws)
                seen = audibles if is_last or not plan.grows else audibles[: len(audibles) // 2]
                drawn = draw_windows(ledger, scope.model_sha256, seen, count, rng)
                for window in drawn[: round(len(drawn) * plan.marked_share) if is_last else None]:
                    truth = int(recordings[int(window.recording_id)].truth[window.position])
                    if truth != UNSURE:
                        marks[window.id] = bool(truth)
            ledger.audit.set_marks(marks)
            audits.append(estimate(ledger, scope))
            ledger.rollback()
    outcomes = {"": _outcome(recordings, [audit.overall for audit in audits], in_clips)}
    for site in sorted({each.site for each in recordings}):
        own = [each for each in recordings if each.site == site]
        outcomes[site] = _outcome(own, [audit.by_site[site] for audit in audits], in_clips)
    return outcomes


def _outcome(recordings: Sequence[Known], trials: Sequence[Estimates], in_clips: bool) -> Outcome:
    rows = np.array([[trial.by_threshold[each] for each in THRESHOLDS] for trial in trials])
    if in_clips:
        return Outcome(true_birds_kept(recordings), rows[..., 6], rows[..., 7], rows[..., 8])
    return Outcome(true_recalls(recordings), rows[..., 1], rows[..., 2], rows[..., 3])


@contextmanager
def _ledger_of(recordings: Sequence[Known], threshold: float, plan: Plan) -> Iterator[Ledger]:
    with tempfile.TemporaryDirectory() as scratch, closing(Ledger(Path(scratch, "ledger.sqlite"))) as ledger:
        ledger.add_run({"run": 1, "model_sha256": "simulated", "threshold": threshold})
        for index, known in enumerate(recordings):
            row = Recording(id=str(index), run=1, place=Place(site=known.site), time=Time(known.duration_s))
            number = ledger.put(row._replace(output=Output(audit_share=plan.audit_share or 0))).recording
            steps = np.searchsorted(SCORE_STEPS, known.scores, "right").astype(np.uint8)
            ledger.add(Scores(number, 0, "", bytearray(steps)))
        ledger.commit()
        yield ledger


def _clips(known: Known, threshold: float, share: float, rng: np.random.Generator) -> Iterator[Detection]:
    """What the recorder's own segmenter keeps, given one sample for each half second."""
    segmenter = Segmenter(round(1 / HOP_S), threshold, share, rng.random)
    segmenter.hear(np.zeros((len(known.scores) + 1, 1)))
    events = [event for score in known.scores.tolist() for event in segmenter.judge(score)]
    for event in *events, *segmenter.finish():
        if isinstance(event, SegmentEnd):
            label = AUDIT_LABEL if event.is_audit else "bird"
            yield Detection(0, f"{rng.random()}", event.start_s, event.end_s, label=label)
