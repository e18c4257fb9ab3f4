"""Birds kept, recall, precision and audio kept at each threshold, from marks weighted by their chance.

Birds are a share of the windows above a threshold, and a share of those below it. Each share is resampled by
the Bayesian bootstrap, with one more mark that goes the unlucky way and weighs as much as any there could.
With equal weights that is the Clopper-Pearson interval. So finding no missed bird never proves there is none.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np

from aru.evaluation.metrics import Doubles, Flags, share
from aru.results.audit import DrawnWindow
from aru.results.ledger import Ledger
from aru.survey.audit.windows import (
    SCORE_BINS,
    STEP_COUNT,
    STRATA,
    UNHEARD,
    AuditScope,
    Steps,
    WindowCounts,
    chances_of,
    read_windows,
    step_of,
    tally,
)

THRESHOLDS = tuple(score_bin / SCORE_BINS for score_bin in range(1, SCORE_BINS))
_TAIL = 0.025
_RESAMPLES = 2_000
# With more of the windows dropped than this, and none of those marked, there is no estimate of recall.
_NEGLIGIBLE_SHARE = 0.02

log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    """The figures at one threshold.

    One that the marks cannot give is NaN. Without a recall, the interval is 0 to 1.
    """

    threshold: float
    recall: float
    recall_low: float
    recall_high: float
    precision: float
    audio_kept: float
    # The share of the windows with a bird that lie inside clips, whether flagged or only beside one that is.
    birds_kept: float
    birds_kept_low: float
    birds_kept_high: float


class Estimates(NamedTuple):
    marks: int
    birds: int
    # Each twentieth, and the threshold in use, from the lowest.
    by_threshold: dict[float, Estimate]


class Audit(NamedTuple):
    threshold: float
    drawn: int
    overall: Estimates
    by_site: dict[str, Estimates]
    # What the marks are about, or nothing for any bird.
    target: str


@dataclass
class _Steps:
    """One of the windows' steps: of each mark, and of all the windows that the marks stand for."""

    of_marks: list[int] = field(default_factory=list)
    counts: WindowCounts = field(default_factory=lambda: np.zeros(STEP_COUNT, np.int64))
    # For each part of a recording, by stratum.
    lowest: list[Steps] = field(default_factory=list)
    highest: list[Steps] = field(default_factory=list)

    def add(self, of_marks: Iterable[int], steps: Steps, strata: Steps) -> None:
        self.of_marks += of_marks
        self.counts += np.bincount(steps[strata != UNHEARD], minlength=STEP_COUNT)
        for extremes, extreme, start in (self.lowest, np.minimum, STEP_COUNT), (self.highest, np.maximum, 0):
            extremes.append(np.full(STRATA + 1, start, np.uint8))
            extreme.at(extremes[-1], strata, steps)


@dataclass
class _Sample:
    """Some audio, and the marks that stand for it. A chance is that of being both drawn and marked."""

    marks: list[DrawnWindow] = field(default_factory=list)
    mark_chances: list[float] = field(default_factory=list)
    # A row for each part of a recording, by stratum.
    windows: list[WindowCounts] = field(default_factory=list)
    chances: list[Doubles] = field(default_factory=list)
    # Each window has two steps: the highest threshold that flags it, and the highest that keeps it.
    flagging: _Steps = field(default_factory=_Steps)
    keeping: _Steps = field(default_factory=_Steps)
    hops_by_step: WindowCounts = field(default_factory=lambda: np.zeros(STEP_COUNT, np.int64))


def estimate(ledger: Ledger, scope: AuditScope) -> Audit:
    coverage, by_recording = ledger.audit.coverage_by_recording(scope.model_sha256), defaultdict(list)
    draws = {part.draw for covered in coverage.values() for part in covered}
    drawn = [window for window in ledger.audit.windows() if window.draw in draws]
    marked_shares = _marked_shares(drawn)
    for window in drawn:
        if window.hasbird is not None:
            by_recording[window.recording_id].append(window)

    overall, by_site, unsampled = _Sample(), defaultdict[str, _Sample](_Sample), []
    deployments = ledger.deployments()
    for recording in scope.recordings:
        earlier = coverage.get(recording.id, [])
        windows = read_windows(ledger, recording, earlier)
        samples: list[_Sample] = []
        for positions, covered_by in windows.parts(earlier):
            chances = sum(
                (chances_of(cover) * marked_shares[cover.draw] for cover in covered_by), np.zeros(STRATA)
            )
            if not chances.any():
                unsampled.append(recording.file)
                continue
            samples = [overall, by_site[deployments.site_of(recording)]]
            strata = windows.strata[positions]
            marks = [
                mark
                for mark in by_recording[recording.id]
                if positions.start <= mark.position < positions.stop
            ]
            # Time that has been left out since the draw takes its marks with it.
            marks = [mark for mark in marks if windows.strata[mark.position] != UNHEARD]
            for sample in samples:
                sample.marks += marks
                sample.mark_chances += [chances[mark.stratum] for mark in marks]
                sample.windows.append(tally(strata))
                sample.chances.append(chances)
                sample.flagging.add((mark.step for mark in marks), windows.steps[positions], strata)
                kept_steps = windows.kept_steps
                sample.keeping.add(
                    (kept_steps[mark.position] for mark in marks), kept_steps[positions], strata
                )
        for sample in samples:
            sample.hops_by_step += windows.hops_by_step
    if unsampled and overall.marks:
        log.warning(
            f"Recordings left out, wholly or in part, as no marked draw covers them: {len(unsampled):,}, "
            f"such as {unsampled[0]}. Draw with --clips, and mark those windows too."
        )
    thresholds = sorted({*THRESHOLDS, scope.threshold})
    sites = {site: _estimates(by_site[site], thresholds) for site in sorted(by_site)}
    return Audit(scope.threshold, len(drawn), _estimates(overall, thresholds), sites, scope.target)


def threshold_for(estimates: Estimates, wanted_share: float) -> Estimate | None:
    """The estimate at the highest threshold whose clips surely hold that share of the birds."""
    enough = [
        estimate for estimate in estimates.by_threshold.values() if estimate.birds_kept_low >= wanted_share
    ]
    return enough[-1] if enough else None


def _marked_shares(drawn: Sequence[DrawnWindow]) -> Mapping[int, float]:
    """The share of each draw that is marked. Its order is random, so its first part is a fair sample."""
    by_draw = defaultdict(list)
    for window in drawn:
        by_draw[window.draw].append(window.hasbird is not None)
    return {draw: fmean(are_marked) for draw, are_marked in by_draw.items()}


def _estimates(sample: _Sample, thresholds: Sequence[float]) -> Estimates:
    lowest_steps = np.array([step_of(threshold) for threshold in thresholds])
    is_bird = np.array([mark.hasbird for mark in sample.marks], bool)
    weights, is_represented = _weights(sample)

    def share_of_birds(steps: _Steps) -> tuple[Doubles, ...]:
        """The share that reaches each threshold, and its interval. It falls as the threshold rises."""
        if not (is_bird.any() and is_represented):
            return tuple(np.full(len(thresholds), value) for value in (np.nan, 0.0, 1.0))
        shares = (
            (weights * is_bird) @ (np.array(steps.of_marks)[:, None] >= lowest_steps) / (weights @ is_bird)
        )
        lows, highs = _interval(sample, steps, weights, is_bird, lowest_steps)
        highs = np.maximum.accumulate(np.maximum(highs, shares)[::-1])[::-1]
        return shares, np.minimum.accumulate(np.minimum(lows, shares)), highs

    is_flagged = np.array(sample.flagging.of_marks)[:, None] >= lowest_steps
    precisions = map(share, (weights * is_bird) @ is_flagged, weights @ is_flagged)
    kept = [share(sample.hops_by_step[step:].sum(), sample.hops_by_step.sum()) for step in lowest_steps]
    columns = *share_of_birds(sample.flagging), precisions, kept, *share_of_birds(sample.keeping)
    rows = zip(thresholds, *columns, strict=True)
    return Estimates(
        len(is_bird), int(is_bird.sum()), {row[0]: Estimate(*np.round(row, 6).tolist()) for row in rows}
    )


def _weights(sample: _Sample) -> tuple[Doubles, bool]:
    """How many windows each mark stands for, and whether both dropped and kept windows have marks.

    The weights are scaled to the true numbers of each.
    """
    weights = 1 / np.array(sample.mark_chances, np.float64)
    is_kept = np.array([mark.stratum >= SCORE_BINS for mark in sample.marks], int)
    windows = np.reshape(sample.windows, (-1, 2, SCORE_BINS)).sum(axis=(0, 2))
    totals = np.bincount(is_kept, weights, 2)
    is_represented = windows[totals == 0].sum() <= _NEGLIGIBLE_SHARE * windows.sum()
    return weights * windows[is_kept] / totals[is_kept], bool(is_represented)


def _interval(
    sample: _Sample, steps: _Steps, weights: Doubles, is_bird: Flags, lowest_steps: WindowCounts
) -> tuple[Doubles, Doubles]:
    # Seeded, so that the same marks always give the same figures.
    rng = np.random.default_rng(0)
    _, stretches = np.unique([mark.stretch for mark in sample.marks], return_inverse=True)
    lots = rng.standard_exponential((_RESAMPLES, stretches.max() + 1), np.float32)

    def birds_among(
        is_on_side: Flags, steps_on_side: Flags, strata_on_side: Flags
    ) -> tuple[Doubles, Doubles]:
        """Low and high counts, by resample and threshold."""
        weighed, birds = np.zeros((2, lots.shape[1], len(lowest_steps)), np.float32)
        np.add.at(weighed, stretches, weights[:, None] * is_on_side)
        np.add.at(birds, stretches, (weights * is_bird)[:, None] * is_on_side)
        heaviest = np.maximum(weighed.max(axis=0), _heaviest_possible(sample, strata_on_side))
        unlucky = rng.standard_exponential((_RESAMPLES, 1)) * heaviest.clip(1)
        scale = (steps.counts @ steps_on_side) / (lots @ weighed + unlucky)
        return scale * (lots @ birds), scale * (lots @ birds + unlucky)

    marks, all_steps, highest, lowest = (
        np.array(values)[..., None] >= lowest_steps
        for values in (steps.of_marks, range(STEP_COUNT), steps.highest, steps.lowest)
    )
    fewest_found, most_found = birds_among(marks, all_steps, highest)
    fewest_missed, most_missed = birds_among(~marks, ~all_steps, ~lowest)
    lows = fewest_found / (fewest_found + most_missed).clip(1e-12)
    highs = most_found / (most_found + fewest_missed).clip(1e-12)
    return np.quantile(lows, _TAIL, axis=0), np.quantile(highs, 1 - _TAIL, axis=0)


def _heaviest_possible(sample: _Sample, strata_on_side: Flags) -> Doubles:
    """By threshold, the most windows that one more mark could stand for.

    That is never more than the number of windows whose chance was as low as its own.
    """
    windows, chances = np.array(sample.windows), np.array(sample.chances)
    parts, strata = np.nonzero(windows)
    order = chances[parts, strata].argsort()
    counts, weights = windows[parts, strata][order], 1 / chances[parts, strata][order].clip(1e-12)
    sides = strata_on_side[parts, strata][order].T
    return np.array([np.minimum(weights[side], counts[side].cumsum()).max(initial=0) for side in sides])
