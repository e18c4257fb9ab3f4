"""Choosing the windows of a draw, each with a known chance."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aru.audio.windows import HOP_S
from aru.evaluation.metrics import Doubles
from aru.labels.cover import Cover
from aru.pipeline.segments import AUDIT_STRETCH_S
from aru.results.audit import Coverage, DrawnWindow
from aru.results.ledger import Ledger
from aru.results.records import AUDIT_LABEL, Detection, Recording, make_id
from aru.survey.audit.windows import (
    SCORE_BINS,
    STRATA,
    UNHEARD,
    RecordingPart,
    ScoredWindows,
    Steps,
    WindowCounts,
    chances_of,
    read_windows,
    tally,
)

CLIPS_FOLDER = "audit"
# A faint call is easier to judge with this much sound on either side.
CONTEXT_S = 1


@dataclass(frozen=True)
class AudibleRecording:
    """A recording, and what is left of its sound: its source, or else its clips in order."""

    recording: Recording
    source: Path | None
    clips: Sequence[Detection] = ()

    @property
    def audit_share(self) -> float:
        return 1 if self.source else self.recording.output.audit_share


@dataclass(frozen=True)
class _Pool:
    """A part of a recording. The arrays are by stratum."""

    audible: AudibleRecording
    part: RecordingPart
    threshold: float
    heard: WindowCounts
    # The windows that can be heard again, and have not been drawn.
    left: WindowCounts

    @property
    def chance_so_far(self) -> Doubles:
        return sum(map(chances_of, self.part.covered_by), np.zeros(STRATA))

    @property
    def chance_left(self) -> Doubles:
        """A window's chance of being among those that are left, by stratum."""
        share = self.audible.audit_share
        drawn = np.zeros(STRATA)
        for draw in self.part.covered_by:
            drawn += chances_of(draw) / _chance_audible(max(share, draw.audit_share) or 1)
        return np.asarray(_chance_audible(share) * (1 - drawn).clip(0))


def context_of(clip: str) -> str:
    """The same window with its context. It is hidden, so that no search for labelled clips finds it."""
    return f"{CLIPS_FOLDER}/.context/{clip.rpartition('/')[2]}"


def draw_windows(
    ledger: Ledger, model_sha256: str, audibles: Sequence[AudibleRecording], count: int, rng: Generator
) -> list[DrawnWindow]:
    """Draw `count` windows, or all that are left. They go into the ledger in random order, uncommitted."""
    earlier, taken = ledger.audit.coverage_by_recording(model_sha256), defaultdict(list)
    for window in ledger.audit.windows():
        taken[window.recording_id].append(window.position)

    def read(audible: AudibleRecording) -> tuple[ScoredWindows, Steps]:
        key = audible.recording.id
        windows = read_windows(ledger, audible.recording, earlier.get(key, []))
        return windows, _strata_left(windows, audible, taken.get(key, []))

    pools = []
    for audible in audibles:
        windows, left = read(audible)
        for part in windows.parts(earlier.get(audible.recording.id, [])):
            tallies = tally(windows.strata[part.positions]), tally(left[part.positions])
            pools.append(_Pool(audible, part, windows.threshold, *tallies))
    # In order of time, the even steps of the draw could fall in step with the days.
    pools = sorted((pools[at] for at in rng.permutation(len(pools))), key=_site)
    left_by_pool = np.array([pool.left for pool in pools])
    if not (count := min(count, int(left_by_pool.sum()))):
        return []

    draw = ledger.audit.begin_draw(model_sha256)
    chance_left = np.array([pool.chance_left for pool in pools])
    shares = _shares_to_draw(pools, left_by_pool, chance_left, count)
    drawn: list[DrawnWindow] = []
    for pool, wanted in zip(pools, _spread(shares * left_by_pool, count, rng), strict=True):
        if wanted.any():
            windows, left = read(pool.audible)
            for position in _pick(left, pool.part.positions, wanted, rng):
                drawn.append(_describe(pool.audible, windows, position, draw))
    drawn = [drawn[at] for at in rng.permutation(len(drawn))]

    coverage = (
        Coverage(
            *(draw, pool.audible.recording.id, pool.part.positions.start, pool.part.positions.stop),
            *(pool.threshold, pool.audible.audit_share, chances.tobytes()),
        )
        for pool, chances in zip(pools, (shares * chance_left).astype("<f4"), strict=True)
    )
    ledger.audit.add(coverage, drawn)
    return drawn


def _site(pool: _Pool) -> str:
    return pool.audible.recording.place.site or pool.audible.recording.place.recorder


def _chance_audible(audit_share: float) -> Doubles:
    return np.repeat([audit_share, 1.0], SCORE_BINS)


def _strata_left(windows: ScoredWindows, audible: AudibleRecording, taken: Sequence[int]) -> Steps:
    left = windows.strata.copy()
    left[[position for position in taken if position < len(left)]] = UNHEARD
    if not audible.source:
        left[~windows.lie_in(Cover([(clip.start_s, clip.end_s) for clip in audible.clips]))] = UNHEARD
    if not audible.audit_share:
        left[left < SCORE_BINS] = UNHEARD
    return left


def _shares_to_draw(pools: Sequence[_Pool], left: WindowCounts, chance_left: Doubles, count: int) -> Doubles:
    """The share to draw of what is left, by pool and stratum, so that they come to `count` windows.

    Over all draws, each stratum of each site gets windows by the square root of its size. That gives rare
    scores and small sites enough, and still gives most to the bulk of low scores, where a miss weighs most.
    """
    by_site: Mapping[str, WindowCounts] = defaultdict(lambda: np.zeros(STRATA, np.int64))
    for pool in pools:
        by_site[_site(pool)][:] += pool.heard
    wanted = 1 / np.sqrt(np.array([by_site[_site(pool)] for pool in pools]).clip(1))
    so_far = np.array([pool.chance_so_far for pool in pools])

    def shares(log_scale: float) -> Doubles:
        return np.asarray(((np.exp(log_scale) * wanted - so_far) / chance_left.clip(1e-12)).clip(0, 1))

    low, high = -30.0, 30.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if (shares(middle) * left).sum() < count else (low, middle)
    return shares(high)


def _spread(expected: Doubles, count: int, rng: Generator) -> WindowCounts:
    """Round the counts at random, so every stratum, and every site in it, is within one of its due."""
    totals = expected.T.cumsum()
    points = (rng.random() + np.arange(count)) * totals[-1] / count
    return np.bincount(totals.searchsorted(points, "right"), minlength=len(totals)).reshape(STRATA, -1).T


def _pick(left: Steps, positions: slice, wanted: WindowCounts, rng: Generator) -> Iterator[int]:
    for stratum in np.flatnonzero(wanted):
        candidates = positions.start + np.flatnonzero(left[positions] == stratum)
        yield from rng.choice(candidates, wanted[stratum], replace=False).tolist()


def _describe(audible: AudibleRecording, windows: ScoredWindows, position: int, draw: int) -> DrawnWindow:
    recording_id, start_s = audible.recording.id, windows.start_s(position)
    stretch = key = make_id("w", recording_id, f"{start_s:.2f}")
    for clip in audible.clips:
        if clip.label == AUDIT_LABEL and clip.start_s - HOP_S / 2 < start_s < clip.end_s - HOP_S / 2:
            stretch = f"{clip.id} {(start_s + HOP_S / 2 - clip.start_s) // AUDIT_STRETCH_S:.0f}"
    step, stratum = int(windows.steps[position]), int(windows.strata[position])
    clip_cell = f"{CLIPS_FOLDER}/{key}.wav"
    return DrawnWindow(key, draw, recording_id, position, start_s, step, stratum, stretch, clip_cell)
