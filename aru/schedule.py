"""When to listen. Moments are Unix times, so that no sum is upset by daylight saving."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

_HOUR_S = 3_600
_HALF_DAY_S = 12 * _HOUR_S
# The sun's centre when its rim meets the horizon, with refraction.
_HORIZON_DEGREES = -0.833
_CLOCK_TIME = re.compile(r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)")
_SUN_TIME = re.compile(r"(sunrise|sunset)(?:([+-])(?=\d)(?:(\d{1,2}(?:\.\d+)?)h)?(?:(\d{1,3})m(?:in)?)?)?")


@dataclass(frozen=True)
class Edge:
    # "midnight", "sunrise" or "sunset".
    anchor: str
    offset_s: float

    @property
    def usual_s(self) -> float:
        """Its time of day, going by the words alone."""
        return {"midnight": self.offset_s, "sunrise": 6 * _HOUR_S, "sunset": 18 * _HOUR_S}[self.anchor]


@dataclass(frozen=True)
class Period:
    start: Edge
    end: Edge

    @property
    def follows_sun(self) -> bool:
        return {self.start.anchor, self.end.anchor} != {"midnight"}

    @property
    def ends_next_day(self) -> bool:
        """Judged by the words, so that "sunrise to 07:00" shrinks to nothing in winter and does not wrap."""
        if self.start.anchor == self.end.anchor:
            return self.end.offset_s <= self.start.offset_s
        in_small_hours = self.end.anchor == "midnight" and self.end.offset_s < 3 * _HOUR_S
        return in_small_hours or self.end.usual_s <= _HALF_DAY_S <= self.start.usual_s


def parse_period(text: str) -> Period:
    edges = [_edge("".join(part.split())) for part in text.lower().split(" to ")]
    match edges:
        case [Edge() as start, Edge() as end]:
            return Period(start, end)
    raise ValueError(f"'{text}' is not a period like '22:00 to 02:30' or 'sunrise-1h30m to sunrise+3h'")


def _edge(text: str) -> Edge | None:
    if match := _CLOCK_TIME.fullmatch(text):
        return Edge("midnight", int(match[1]) * _HOUR_S + int(match[2]) * 60)
    if match := _SUN_TIME.fullmatch(text):
        offset_s = float(match[3] or 0) * _HOUR_S + int(match[4] or 0) * 60
        return Edge(match[1], -offset_s if match[2] == "-" else offset_s) if offset_s < 86_400 else None
    return None


class Schedule:
    """No periods means all day. The duty cycle starts afresh with each period. No zone means the system's."""

    def __init__(
        self,
        periods: Sequence[Period] = (),
        duty_s: tuple[float, float] | None = None,
        zone: tzinfo | None = None,
        position: tuple[float, float] | None = None,
    ) -> None:
        self.is_constant = not (periods or duty_s)
        self._periods = periods or [parse_period("00:00 to 24:00")]
        self._on_s: float = duty_s[0] if duty_s else 1
        self._cycle_s: float = sum(duty_s) if duty_s else 1
        self._zone = zone
        self._position = position or (0, 0)
        self._spans_near = lru_cache(maxsize=2)(self._find_spans_near)
        self.spans_of = lru_cache(maxsize=8)(self._find_spans_of)

    def is_on(self, moment_s: float) -> bool:
        return self.is_constant or any(
            start_s <= moment_s < end_s and (moment_s - start_s) % self._cycle_s < self._on_s
            for start_s, end_s in self._spans_near(int(moment_s // 86_400))
        )

    def share_on(self, start_s: float, days: int) -> float:
        # A prime step, so as not to beat with a duty cycle.
        moments_s = range(int(start_s), int(start_s) + days * 86_400, 53)
        return sum(map(self.is_on, moments_s)) / len(moments_s)

    def _find_spans_near(self, unix_day: int) -> list[tuple[float, float]]:
        days = (date(1970, 1, 1) + timedelta(unix_day + shift) for shift in range(-3, 3))
        return [span for day in days for span in self.spans_of(day)]

    def _find_spans_of(self, day: date) -> list[tuple[float, float]]:
        """A clock time that happens twice, or never, is read so as to listen for longer."""
        return [
            (min(self._moments(period.start, day)), max(self._moments(period.end, day + timedelta(days))))
            for period in self._periods
            for days in [int(period.ends_next_day)]
        ]

    def _moments(self, edge: Edge, day: date) -> list[float]:
        if edge.anchor == "midnight":
            local = datetime.combine(day, time(), self._zone) + timedelta(seconds=edge.offset_s)
            return [local.replace(fold=fold).timestamp() for fold in (0, 1)]
        return [self._sun_s(day, -1 if edge.anchor == "sunrise" else 1) + edge.offset_s]

    def _sun_s(self, day: date, direction: int) -> float:
        """Search outwards from noon for the horizon.

        So where the sun never rises, both events fall at noon, and where it never sets, at midnight: the
        times that they were tending to on the days before.
        """
        from astral import Observer, sun  # Most runs follow no sun, and should start fast.

        observer = Observer(*self._position)
        midday_s = datetime.combine(day, time(12), self._zone).timestamp()
        noons_s = (sun.noon(observer, day + timedelta(shift)).timestamp() for shift in (-1, 0, 1))
        noon_s = min(noons_s, key=lambda noon_s: abs(noon_s - midday_s))

        def is_down(away_s: int) -> bool:
            moment = datetime.fromtimestamp(noon_s + direction * away_s, UTC)
            return sun.elevation(observer, moment, with_refraction=False) < _HORIZON_DEGREES

        # A little past midnight, since solar days differ in length and must leave no gap.
        return noon_s + direction * bisect_left(range(_HALF_DAY_S + 20), True, key=is_down)
