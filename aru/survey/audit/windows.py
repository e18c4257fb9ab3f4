"""The windows that a folder has scored, sorted into the strata that an audit draws from."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import HOP_S, WINDOW_S
from aru.errors import AruError
from aru.evaluation.metrics import Flags
from aru.labels.cover import Cover
from aru.pipeline.padding import highest_in_reach
from aru.results.audit import Coverage
from aru.results.ledger import Ledger
from aru.results.records import SCORE_STEPS, Recording, Scores, timestamp_after

Steps = NDArray[np.uint8]
WindowCounts = NDArray[np.int64]

STEP_COUNT = len(SCORE_STEPS) + 1
# Scores are sorted into twentieths. Each is one stratum of dropped windows, and after those, one of kept
# windows.
SCORE_BINS = 20
STRATA = 2 * SCORE_BINS
STEPS_PER_BIN = len(SCORE_STEPS) // SCORE_BINS
# In place of a stratum, for a window that is muted, lost, left out or cut short.
UNHEARD = STRATA
# Times are stored to the nearest sample.
SLACK_S = 0.002
_HOPS_AT_ONCE = 2**16

log = logging.getLogger(__name__)


class AuditScope(NamedTuple):
    """The recordings that one model has scored. Another model's scores mean something else."""

    model_sha256: str
    threshold: float
    recordings: list[Recording]
    target: str


class RecordingPart(NamedTuple):
    """Consecutive windows of a recording that the same draws have covered."""

    positions: slice
    covered_by: list[Coverage]


def scope_of(ledger: Ledger, run: int | None = None) -> AuditScope:
    """The scope for the model of that run, or else of the latest."""
    recordings = sorted(ledger.recordings(), key=lambda recording: recording.run)
    scored = list(filter(ledger.has_scores, recordings))
    cause = "as aru 0.1.0 and aru-gate store none, and a lost ledger takes them with it"
    remedy = "Score the recordings into a new --out, and audit that."
    if not scored:
        raise AruError(f"The folder holds no scores of single windows, {cause}. {remedy}")
    if unscored := sum(
        bool(recording.time.duration_s) and not ledger.has_scores(recording) for recording in recordings
    ):
        log.warning(f"Recordings left out for want of scores, {cause}: {unscored:,}. {remedy}")
    if run is not None and not any(recording.run == run for recording in scored):
        runs = ", ".join(map(str, dict.fromkeys(recording.run for recording in scored)))
        raise AruError(f"Run {run} scored nothing here. Give --run one of: {runs}.")
    record = ledger.run(run or scored[-1].run)
    model = record.get("model_sha256", "")
    if others := [
        recording for recording in scored if ledger.run(recording.run).get("model_sha256", "") != model
    ]:
        log.warning(
            f"Recordings left out because another model than '{record.get('model')}' scored them: "
            f"{len(others):,}. To audit that model, give --run {others[-1].run}."
        )
    own = [recording for recording in scored if ledger.run(recording.run).get("model_sha256", "") == model]
    return AuditScope(model, record.get("threshold", 0), own, target_of(ledger, own[0]))


def target_of(ledger: Ledger, recording: Recording) -> str:
    """What a listener is asked about in its windows, or nothing for any bird.

    Audits before 0.3.0 asked about any bird whatever the model, so the model's first run decides.
    """
    model = ledger.run(recording.run).get("model_sha256")
    return "+".join(
        next((run for run in ledger.runs() if run.get("model_sha256") == model), {}).get("targets", ())
    )


def step_of(threshold: float) -> int:
    """The lowest stored score that reaches the threshold."""
    return bisect_left(SCORE_STEPS, threshold) + 1 if threshold else 0


@dataclass(frozen=True)
class ScoredWindows:
    """All the windows of one recording, by position."""

    threshold: float
    steps: Steps
    # The highest threshold, in steps, at which each window lies wholly inside a clip.
    kept_steps: Steps
    strata: Steps
    # For each step of score, how many heard half seconds are kept at that threshold and at no higher one.
    hops_by_step: WindowCounts
    _rows: Sequence[Scores]
    _firsts: Sequence[int]

    def start_s(self, position: int) -> float:
        row = bisect_right(self._firsts, position) - 1
        return self._rows[row].start_s + (position - self._firsts[row]) * HOP_S

    def timestamp(self, position: int) -> str:
        row = bisect_right(self._firsts, position) - 1
        return timestamp_after(self._rows[row].timestamp, (position - self._firsts[row]) * HOP_S)

    def lie_in(self, cover: Cover) -> Flags:
        takes = (_hops_over(cover, HOP_S - SLACK_S, *take) for take in _takes(self._rows))
        return np.concatenate([_both_hops(hops) for hops in takes])

    def parts(self, earlier: Sequence[Coverage]) -> Iterator[RecordingPart]:
        count = len(self.steps)
        edges = {min(edge, count) for old in earlier for edge in (old.first, old.until)}
        for first, end in pairwise(sorted({0, count, *edges})):
            yield RecordingPart(slice(first, end), [old for old in earlier if old.first <= first < old.until])


def read_windows(ledger: Ledger, recording: Recording, earlier: Sequence[Coverage]) -> ScoredWindows:
    threshold = earlier[0].threshold if earlier else ledger.run(recording.run).get("threshold", 0)
    rows, gaps_s = ledger.scores(recording), ledger.cover(recording).spans
    if duration_s := recording.time.duration_s:
        gaps_s.append((duration_s, duration_s + WINDOW_S))
    kept_steps = []
    gaps, all_steps, strata, hops_by_step = Cover(gaps_s), [], [], np.zeros(STEP_COUNT, np.int64)
    for start_s, stored in _takes(rows):
        steps = np.where(stored < STEP_COUNT, stored, 0)
        is_heard, reach = ~_hops_over(gaps, SLACK_S, start_s, stored), highest_in_reach(steps)
        stratum = np.minimum(steps // STEPS_PER_BIN, SCORE_BINS - 1)
        kept_steps.append(np.minimum(reach[:-1], reach[1:]))
        stratum[kept_steps[-1] >= step_of(threshold)] += SCORE_BINS
        stratum[~_both_hops(is_heard) | (stored >= STEP_COUNT)] = UNHEARD
        all_steps.append(steps)
        strata.append(stratum)
        hops_by_step += np.bincount(reach[is_heard], minlength=STEP_COUNT)
    firsts = list(accumulate((len(row.steps) for row in rows), initial=0))
    steps, stratum = np.concatenate(all_steps), np.concatenate(strata)
    return ScoredWindows(threshold, steps, np.concatenate(kept_steps), stratum, hops_by_step, rows, firsts)


def tally(strata: Steps) -> WindowCounts:
    return np.bincount(strata, minlength=STRATA)[:STRATA]


def chances_of(coverage: Coverage) -> NDArray[np.float64]:
    return np.frombuffer(coverage.chances, "<f4").astype(np.float64)


def _takes(rows: Sequence[Scores]) -> list[tuple[float, Steps]]:
    """Rows joined wherever the sound runs on, each with its start."""
    takes: list[tuple[float, bytearray]] = []
    for row in rows:
        if not takes or abs(takes[-1][0] + len(takes[-1][1]) * HOP_S - row.start_s) > SLACK_S:
            takes.append((row.start_s, bytearray()))
        takes[-1][1].extend(row.steps)
    return [(start_s, np.frombuffer(steps, np.uint8)) for start_s, steps in takes]


def _hops_over(cover: Cover, limit_s: float, start_s: float, steps: Steps) -> Flags:
    """Which half seconds of a take have more than that much covered. A take can last a season."""
    hops = np.zeros(len(steps) + 1, bool)
    for first in range(0, len(hops), _HOPS_AT_ONCE):
        piece = hops[first : first + _HOPS_AT_ONCE]
        starts_s = start_s + (first + np.arange(len(piece))) * HOP_S
        piece[:] = cover.seconds_in(np.column_stack([starts_s, starts_s + HOP_S])) > limit_s
    return hops


def _both_hops(hops: Flags) -> Flags:
    return hops[:-1] & hops[1:]
