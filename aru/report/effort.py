"""Each station's accounts: when it listened, when it did not, and what it stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from operator import attrgetter
from statistics import median_low

from aru.results.records import AUDIT_LABEL
from aru.survey.clock import DAY_S, HOUR_S, elapsed_s, wall_day
from aru.survey.records import PlacedDetection, Stretch

MIN_LIVE_GAP_S = 300
# Files do not say what their schedule was. A daily one may follow the sun, or a clock that changes.
MIN_BREAK_S = DAY_S + 2 * HOUR_S
MIN_BIRDLESS_DAYS = 3
_TOUCHING_S = 2
_NO_FILES = "no files"
_BREAKS_THAT_SHOW_A_SCHEDULE = 3


@dataclass(slots=True)
class EffortSpan:
    """A stretch of a station's time that was all heard, or all lost to one fault."""

    start: datetime
    length_s: float
    is_live: bool
    # Why nothing was heard, or nothing if the recorder did what it should.
    fault: str = ""
    # How long the log went on afterwards, with a clock that was unverified.
    then_unverified_s: float = 0
    start_s: float = field(init=False)

    def __post_init__(self) -> None:
        self.start_s = elapsed_s(self.start)

    @property
    def end_s(self) -> float:
        return self.start_s + self.length_s

    @property
    def end(self) -> datetime:
        return self.start + timedelta(seconds=self.length_s)


@dataclass
class StationAccount:
    """One station's totals, and the spans from which its gaps and silences are found."""

    detections: int = 0
    clip_bytes: int = 0
    has_log: bool = False
    heard_s: float = 0
    lost_s: float = 0
    muted_s: float = 0
    undated_s: float = 0
    # What keeping everything would take.
    size_bytes: float = 0
    heard_s_by_day: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    lost_s_by_day: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    # Whether the last that it heard was at an unverified time, so that nobody knows when it stopped.
    ends_unverified: bool = False
    _lost_since_heard_s: float = 0
    _spans: list[EffortSpan] = field(default_factory=list)
    _last_heard_by_day: dict[int, datetime] = field(default_factory=dict)
    _last_found_by_day: dict[int, datetime] = field(default_factory=dict)

    def add_detection(self, detection: PlacedDetection) -> None:
        self.clip_bytes += detection.clip.size_bytes if detection.clip else 0
        if detection.label != AUDIT_LABEL:
            self.detections += 1
            if detection.time and not detection.is_unverified:
                _keep_latest(self._last_found_by_day, wall_day(detection.time), detection.time)

    def add_stretch(self, stretch: Stretch) -> None:
        """Add to the totals. A microphone's minutes must come in the order of its log."""
        self.has_log = True
        self.heard_s += stretch.heard_s
        self.lost_s += stretch.lost_s
        self.muted_s += stretch.muted_s
        self.size_bytes += stretch.size_bytes or 0
        length_s = stretch.heard_s + stretch.lost_s + stretch.off_s
        if stretch.heard_s:
            self.ends_unverified, self._lost_since_heard_s = stretch.is_unverified, 0
        else:
            self._lost_since_heard_s += stretch.lost_s
        if not stretch.start or stretch.is_unverified:
            self.undated_s += stretch.heard_s
            if stretch.is_unverified and self._spans:
                self._spans[-1].then_unverified_s += length_s
            return
        day = wall_day(stretch.start)
        if stretch.lost_s:
            self.lost_s_by_day[day] += stretch.lost_s
        if stretch.heard_s:
            self.heard_s_by_day[day] += stretch.heard_s
            _keep_latest(self._last_heard_by_day, day, stretch.start + timedelta(seconds=stretch.heard_s))
        is_lost = stretch.lost_s > stretch.heard_s + stretch.off_s
        self._join(EffortSpan(stretch.start, length_s, stretch.is_live, (stretch.fault or "lost") * is_lost))

    def disregard(self, odd_days: set[int]) -> None:
        """Leave days with a doubtful date out of gaps and silences. They still count in the totals."""
        self._spans = [span for span in self._spans if wall_day(span.start) not in odd_days]
        for day in odd_days:
            self._last_heard_by_day.pop(day, None)
            self._last_found_by_day.pop(day, None)

    @property
    def first_heard(self) -> datetime | None:
        return min(self._last_heard_by_day.values(), key=elapsed_s, default=None)

    @property
    def last_heard(self) -> datetime | None:
        return max(self._last_heard_by_day.values(), key=elapsed_s, default=None)

    @property
    def end_s(self) -> float:
        """The time of its last record of any kind."""
        found_s = map(elapsed_s, self._last_found_by_day.values())
        return max([*found_s, *(span.end_s for span in self._spans)], default=0)

    def gaps(self) -> list[EffortSpan]:
        """The long gaps in order of time: faults, and the stretches of which there is no record."""
        spans = sorted(
            [*self._breaks(), *(span for span in self._spans if span.fault)], key=attrgetter("start_s")
        )
        gaps: list[EffortSpan] = []
        for span in spans:
            # Files with nothing in them, and the pauses between them, are one gap.
            if (
                gaps
                and not (span.is_live or gaps[-1].is_live)
                and span.start_s - gaps[-1].end_s < _TOUCHING_S
            ):
                fault = gaps[-1].fault if span.fault == _NO_FILES else span.fault
                gaps[-1] = replace(
                    gaps[-1], length_s=max(span.end_s, gaps[-1].end_s) - gaps[-1].start_s, fault=fault
                )
            else:
                gaps.append(span)
        return [gap for gap in gaps if gap.length_s >= (MIN_LIVE_GAP_S if gap.is_live else MIN_BREAK_S)]

    def silence(self, season_end_s: float) -> str:
        """How the station went quiet, if it did."""
        last = max(self._spans, key=lambda span: span.end_s, default=None)
        if self.lost_s and not self.heard_s:
            return "Never heard anything"
        if self.ends_unverified:
            return "Its log ends in faults" if self._lost_since_heard_s >= HOUR_S else ""
        if heard := self.last_heard:
            ends_in_fault = last and last.fault and last.length_s >= HOUR_S
            if ends_in_fault or season_end_s - elapsed_s(heard) > self._patience_s():
                cause = f" ({last.fault})" if last and last.fault else ""
                return f"Nothing heard since {heard:%Y-%m-%d %H:%M}{cause}"
        if found := max(self._last_found_by_day.values(), key=elapsed_s, default=None):
            days = sum(day > wall_day(found) for day in self._last_heard_by_day)
            if (days if heard else (season_end_s - elapsed_s(found)) / DAY_S) >= MIN_BIRDLESS_DAYS:
                return f"Nothing detected since {found:%Y-%m-%d %H:%M}"
        elif heard and not self.detections and len(self.heard_s_by_day) > MIN_BIRDLESS_DAYS:
            return "Never detected anything"
        return ""

    def _breaks(self) -> Iterator[EffortSpan]:
        latest: EffortSpan | None = None
        for span in sorted(self._spans, key=lambda span: span.start_s):
            if latest and (missing_s := span.start_s - latest.end_s - latest.then_unverified_s) > 0:
                is_live = latest.is_live and span.is_live
                yield EffortSpan(latest.end, missing_s, is_live, "not running" if is_live else _NO_FILES)
            if not latest or span.end_s > latest.end_s:
                latest = span

    def _patience_s(self) -> float:
        """How long it may go unheard: over a day, or half as long again as its files' usual break."""
        breaks_s = [pause.length_s for pause in self._breaks() if not pause.is_live]
        usual_s = median_low(breaks_s) if len(breaks_s) >= _BREAKS_THAT_SHOW_A_SCHEDULE else 0
        return max(MIN_BREAK_S, 1.5 * usual_s)

    def _join(self, span: EffortSpan) -> None:
        """Add a span, or lengthen the last, so that a season's minutes become a few spans."""
        last = self._spans[-1] if self._spans else None
        if last and bool(last.fault) == bool(span.fault) and abs(span.start_s - last.end_s) < _TOUCHING_S:
            last.length_s = span.end_s - last.start_s
        else:
            self._spans.append(span)


def storage_bytes(accounts: Iterable[StationAccount]) -> tuple[float, float]:
    """The bytes that keeping everything would take, and those of the clips, where both are known."""
    known = [account for account in accounts if account.size_bytes]
    return sum(stretch.size_bytes for stretch in known), sum(stretch.clip_bytes for stretch in known)


def _keep_latest(by_day: dict[int, datetime], day: int, time: datetime) -> None:
    by_day[day] = max(by_day.get(day, time), time, key=elapsed_s)
