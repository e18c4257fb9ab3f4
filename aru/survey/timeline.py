"""Which seconds of one recording were heard, held birds, or were given a name."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta, tzinfo
from functools import cache, cached_property
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from aru.audio.start_time import parse_zone
from aru.audio.windows import HOP_S, WINDOW_S
from aru.labels.cover import TOUCHING_S, Cover
from aru.pipeline.padding import without_padding
from aru.results.ledger import Ledger
from aru.results.records import AUDIT_LABEL, SCORE_STEPS, Detection, IntervalKind, Recording, parse_time
from aru.results.species import SpeciesRow
from aru.survey.clock import hour_of, on_clock_of, split_by_hour
from aru.survey.records import (
    ClipFile,
    HourlySeconds,
    NamedSound,
    NameKind,
    PlacedDetection,
    Provenance,
    Stretch,
)

_KINDS: tuple[IntervalKind, ...] = ("lost", "skipped", "muted")
_FLAGGED_RUN = re.compile(b"\1+")


class _NamedSpan(NamedTuple):
    kind: NameKind
    name: str
    start_s: float
    end_s: float
    score: float


class Timeline:
    """Answers questions about one recording. Seconds count from its start."""

    def __init__(self, ledger: Ledger, recording: Recording, provenance: Provenance) -> None:
        self._ledger, self._recording, self.provenance = ledger, recording, provenance
        self._covers = ledger.covers(recording)
        self.excluded = self._covers["excluded"]

    def stretches(self, repeated: Cover) -> Iterator[Stretch]:
        """The effort of a file or a stream, by hour. A microphone has its log instead."""
        recording, time = self._recording, self._recording.time
        start, totals_s = parse_time(recording.place.timestamp), (time.lost_s, time.skipped_s, time.muted_s)
        for piece_s in Cover([(0, time.duration_s)]).without(repeated).spans:
            piece_start = start and start + timedelta(seconds=piece_s[0])
            for at, first_s, end_s in split_by_hour(piece_start, self.provenance.zone, *piece_s):
                counted = Cover([(first_s, end_s)]).without(self.excluded)
                share = counted.total_s / time.duration_s
                # A ledger that was built from the tables knows only the totals.
                lost_s, skipped_s, muted_s = (
                    counted.shared_with(cover).total_s if cover.spans else share * total_s
                    for cover, total_s in zip(map(self._covers.__getitem__, _KINDS), totals_s, strict=True)
                )
                heard_s = max(0.0, round(counted.total_s - lost_s - skipped_s, 6))
                off_s = skipped_s + end_s - first_s - counted.total_s
                size_bytes = recording.origin.size_bytes * heard_s / time.duration_s
                yield Stretch(self.provenance, at, heard_s, lost_s, off_s, muted_s, size_bytes)

    def placed(
        self, row: Detection, repeated: Cover, folder: Path, clip: ClipFile | None
    ) -> PlacedDetection | None:
        """None if no part of it counts."""
        counted = Cover([(row.start_s, row.end_s)])
        if repeated.spans or self.excluded.spans:
            counted = counted.without(repeated).without(self.excluded)
            if not counted.spans:
                return None
        flagged, estimated = self._flagged
        own = Cover(() if row.label == AUDIT_LABEL else flagged.within(row.start_s, row.end_s))
        time, birds = parse_time(row.timestamp), own.shared_with(counted)
        return PlacedDetection(
            id=row.id,
            folder=folder,
            provenance=self.provenance,
            start_s=row.start_s,
            length_s=row.end_s - row.start_s,
            time=time and on_clock_of(self.provenance.zone, time),
            is_unverified=row.clock == "unverified",
            label=row.label,
            score=row.score,
            clip=clip,
            muted_s=row.muted_s,
            channel=row.channel,
            flagged_s=tuple(own.spans),
            bird_s=self._by_hour(birds, row),
            is_estimate=bool(own.spans) and estimated.seconds(row.start_s, row.end_s) > 0,
            named=tuple(self._named(row, counted)),
            is_classified=bool(self._classified.spans)
            and all(self._classified.holds(*s) for s in birds.spans),
        )

    def _named(self, row: Detection, counted: Cover) -> list[NamedSound]:
        """The species and targets in a detection, best first."""
        spans, longest_s = self._named_spans
        first = bisect_right(spans, row.start_s - longest_s, key=attrgetter("start_s"))
        groups: defaultdict[tuple[NameKind, str], list[_NamedSpan]] = defaultdict(list)
        for span in spans[first : bisect_right(spans, row.end_s, key=attrgetter("start_s"))]:
            if counted.seconds(span.start_s, span.end_s) > TOUCHING_S:
                groups[span.kind, span.name].append(span)
        found = []
        for (kind, name), group in groups.items():
            cover = Cover((span.start_s, span.end_s) for span in group).shared_with(counted)
            found.append(NamedSound(kind, name, max(span.score for span in group), self._by_hour(cover, row)))
        return sorted(found, key=lambda named: -named.best_score)

    @cached_property
    def _species(self) -> list[SpeciesRow]:
        return self._ledger.species.of(self._recording)

    @cached_property
    def _classified(self) -> Cover:
        return Cover((row.start_s, row.end_s) for row in self._species if not row.common_name)

    @cached_property
    def _named_spans(self) -> tuple[list[_NamedSpan], float]:
        """The calls and species in order of time, with the length of the longest."""
        calls = self._ledger.calls(self._recording)
        spans = [_NamedSpan("target", call.label, call.start_s, call.end_s, call.score) for call in calls]
        spans += (
            _NamedSpan("species", row.common_name, row.start_s, row.end_s, row.confidence)
            for row in self._species
            if row.common_name and row.clip
        )
        spans.sort(key=attrgetter("start_s"))
        return spans, max((span.end_s - span.start_s for span in spans), default=0)

    @cached_property
    def detections(self) -> list[Detection]:
        return self._ledger.detections(self._recording)

    @cached_property
    def _flagged(self) -> tuple[Cover, Cover]:
        """All the heard time in flagged windows, and the part of it that no stored score vouches for."""
        threshold, scored = self.provenance.gate.threshold, []
        flagged: list[tuple[float, float]] = []
        for _, start_s, _, steps in self._ledger.scores(self._recording) if threshold is not None else ():
            scored.append(_span_of_windows(start_s, 0, len(steps)))
            runs = _FLAGGED_RUN.finditer(steps.translate(_flags(threshold)))
            flagged += (_span_of_windows(start_s, *run.span()) for run in runs)
        kept = Cover((row.start_s, row.end_s) for row in self.detections if row.label != AUDIT_LABEL)
        duration_s = self._recording.time.duration_s
        unpadded = (without_padding(a, b, abs(b - duration_s) <= TOUCHING_S) for a, b in kept.spans)
        estimated = Cover(unpadded).without(Cover(scored))
        unheard = Cover([*self._covers["lost"].spans, *self._covers["skipped"].spans])
        return Cover([*flagged, *estimated.spans]).without(unheard), estimated

    def _by_hour(self, cover: Cover, row: Detection) -> HourlySeconds:
        """The covered seconds of a detection, by hour.

        They go by its own time, since a microphone's clock can be set while it runs.
        """
        pieces = split_by_hour(parse_time(row.timestamp), self.provenance.zone, row.start_s, row.end_s)
        seconds = ((hour_of(time), cover.seconds(first_s, end_s)) for time, first_s, end_s in pieces)
        return tuple(filter(itemgetter(1), seconds))


def site_zone(recording: Recording, zones_by_line: dict[str, str]) -> tzinfo | None:
    """A recording's zone: that of its deployment, or else the one that was given for times that name none."""
    recorded = parse_time(recording.headers.recorded_timestamp)
    takes_assumed = recording.source == "microphone" or (recorded and not recorded.tzinfo)
    name = zones_by_line.get(recording.place.deployment_lines) or (takes_assumed and recording.assumed_zone)
    with suppress(ValueError):
        return parse_zone(name) if name else None
    return None


def _span_of_windows(start_s: float, first: int, end: int) -> tuple[float, float]:
    return start_s + first * HOP_S, start_s + (end - 1) * HOP_S + WINDOW_S


@cache
def _flags(threshold: float) -> bytes:
    """For each stored byte, 1 if its window was flagged."""
    lowest = bisect_right(SCORE_STEPS, threshold)
    return bytes(lowest <= step <= len(SCORE_STEPS) for step in range(256))
