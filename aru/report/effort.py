"""Each station's accounts: when it listened, when it did not, and what it stored."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from aru.report.clock import DAY_S, HOUR_S, elapsed_s, wall_s
from aru.report.records import Finding, Stretch
from aru.results.records import AUDIT_LABEL

MIN_LIVE_GAP_S = 300
# Files do not say what their schedule was, and a daily one leaves up to a day between them.
MIN_FILE_GAP_S = DAY_S
MIN_QUIET_S = DAY_S
MIN_BIRDLESS_S = 3 * DAY_S


@dataclass(slots=True)
class Span:
    start: datetime
    length_s: float
    is_live: bool
    # Why nothing was heard, or nothing if the recorder did what it should.
    fault: str = ""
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
class Account:
    detections: int = 0
    last_detection: datetime | None = None
    clip_bytes: int = 0
    has_log: bool = False
    heard_s: float = 0
    lost_s: float = 0
    muted_s: float = 0
    undated_s: float = 0
    # What keeping everything would take.
    size_bytes: float = 0
    heard_s_by_hour: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    lost_s_by_day: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    _spans: list[Span] = field(default_factory=list)
    _last_heard: tuple[float, Stretch] | None = None

    def add_finding(self, finding: Finding) -> None:
        self.clip_bytes += finding.clip.size_bytes if finding.clip else 0
        if finding.label != AUDIT_LABEL:
            self.detections += 1
            if finding.time and not finding.is_unverified:
                self.last_detection = _later(self.last_detection, finding.time)

    def add_stretch(self, stretch: Stretch) -> None:
        self.has_log = True
        self.heard_s += stretch.heard_s
        self.lost_s += stretch.lost_s
        self.muted_s += stretch.muted_s
        self.size_bytes += stretch.size_bytes or 0
        if not stretch.start:
            self.undated_s += stretch.heard_s
            return
        start_s = wall_s(stretch.start)
        if stretch.lost_s:
            self.lost_s_by_day[start_s // DAY_S] += stretch.lost_s
        is_lost = stretch.lost_s > stretch.heard_s + stretch.off_s
        length_s = stretch.heard_s + stretch.lost_s + stretch.off_s
        span = Span(stretch.start, length_s, stretch.is_live, (stretch.fault or "lost") * is_lost)
        if stretch.heard_s:
            self._spread(start_s, start_s + stretch.heard_s)
            if not self._last_heard or span.start_s >= self._last_heard[0]:
                self._last_heard = span.start_s, stretch
        self._join(span)

    @property
    def last_heard(self) -> datetime | None:
        stretch = self._last_heard[1] if self._last_heard else None
        return stretch.start + timedelta(seconds=stretch.heard_s) if stretch and stretch.start else None

    def heard_s_by_day(self) -> dict[int, float]:
        by_day: defaultdict[int, float] = defaultdict(float)
        for hour, heard_s in self.heard_s_by_hour.items():
            by_day[hour // 24] += heard_s
        return dict(by_day)

    def gaps(self) -> list[Span]:
        """In order of time: faults, and the stretches of which there is no record."""
        gaps: list[Span] = []
        latest: Span | None = None
        for span in sorted(self._spans, key=lambda each: each.start_s):
            if latest and (missing_s := span.start_s - latest.end_s) > 0:
                is_live = latest.is_live and span.is_live
                gaps.append(Span(latest.end, missing_s, is_live, "not running" if is_live else "no files"))
            if span.fault:
                gaps.append(span)
            if not latest or span.end_s > latest.end_s:
                latest = span
        return [gap for gap in gaps if gap.length_s >= (MIN_LIVE_GAP_S if gap.is_live else MIN_FILE_GAP_S)]

    def silence(self, season_end_s: float) -> str:
        """How the station went quiet, if it did."""
        last = max(self._spans, key=lambda span: span.end_s, default=None)
        if self.lost_s and not self.heard_s:
            return "Never heard anything"
        if heard := self.last_heard:
            ends_in_fault = last and last.fault and last.length_s >= HOUR_S
            if ends_in_fault or season_end_s - elapsed_s(heard) > MIN_QUIET_S:
                cause = f" ({last.fault})" if last and last.fault else ""
                return f"Nothing heard since {heard:%Y-%m-%d %H:%M}{cause}"
        if found := self.last_detection:
            if (elapsed_s(heard) if heard else season_end_s) - elapsed_s(found) > MIN_BIRDLESS_S:
                return f"Nothing detected since {found:%Y-%m-%d %H:%M}"
        elif heard and not self.detections and len(self.heard_s_by_day()) * DAY_S > MIN_BIRDLESS_S:
            return "Never detected anything"
        return ""

    @property
    def end_s(self) -> float:
        """Of its last record of any kind."""
        detected_s = [elapsed_s(self.last_detection)] if self.last_detection else []
        return max([*detected_s, *(span.end_s for span in self._spans)], default=0)

    def _spread(self, start_s: float, end_s: float) -> None:
        while start_s < end_s:
            hour = int(start_s // HOUR_S)
            until_s = min(end_s, (hour + 1) * HOUR_S)
            self.heard_s_by_hour[hour] += until_s - start_s
            start_s = until_s

    def _join(self, span: Span) -> None:
        """A season's minutes become a few spans."""
        last = self._spans[-1] if self._spans else None
        if last and bool(last.fault) == bool(span.fault) and abs(span.start_s - last.end_s) < 2:
            last.length_s = span.end_s - last.start_s
        else:
            self._spans.append(span)


def storage_bytes(accounts: Iterable[Account]) -> tuple[float, float]:
    """The bytes that keeping everything would take, and those of the clips, where both are known."""
    known = [account for account in accounts if account.size_bytes]
    return sum(each.size_bytes for each in known), sum(each.clip_bytes for each in known)


def _later(first: datetime | None, second: datetime) -> datetime:
    return first if first and elapsed_s(first) > elapsed_s(second) else second
