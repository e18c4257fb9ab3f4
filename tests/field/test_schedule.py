from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from astral import Observer, sun

from aru.schedule import Schedule, parse_period

OXFORD = ("Europe/London", (51.75, -1.26))
SVALBARD = ("Arctic/Longyearbyen", (78.22, 15.65))


def schedule(*periods, place=OXFORD, duty_s=None):
    return Schedule([parse_period(text) for text in periods], duty_s, ZoneInfo(place[0]), place[1])


def hours_on(plan, day, place=OXFORD):
    """From local midnight to local midnight."""
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(place[0]))
    minutes_s = range(int(midnight.timestamp()), int((midnight + timedelta(1)).timestamp()), 60)
    return sum(map(plan.is_on, minutes_s)) / 60


@pytest.mark.parametrize(
    ("periods", "day", "hours"),
    [
        (["22:00 to 02:30"], "2030-05-01", 4.5),
        (["05:00 to 08:00", "7:00 TO 9:00"], "2030-05-01", 4),
        (["00:00 to 24:00"], "2030-03-31", 23),
        (["00:00 to 24:00"], "2030-10-27", 25),
        (["00:00 to 03:00"], "2030-03-31", 2),
        (["01:15 to 01:45"], "2030-10-27", 1.5),
        (["01:15 to 01:45"], "2030-03-31", 1.5),
        (["Sunrise - 1h 30m to sunrise+2h"], "2030-03-31", 3.5),
        (["sunrise to 07:00"], "2030-12-21", 0),
        (["sunrise to 07:00"], "2030-06-21", 2.25),
        (["18:00 to sunset"], "2030-12-21", 0),
        (["sunset to 09:00"], "2030-12-21", 17.05),
        (["sunset to 12:00"], "2030-12-21", 20.05),
        (["sunrise to 00:00"], "2030-12-21", 15.8),
        (["sunset to sunrise"], "2030-06-21", 7.3),
    ],
)
def test_hours_across_midnight_seasons_and_daylight_saving(periods, day, hours):
    assert hours_on(schedule(*periods), day) == pytest.approx(hours, abs=0.05)


@pytest.mark.parametrize(
    "place",
    [
        OXFORD,
        ("Pacific/Auckland", (-41.3, 174.8)),
        ("Pacific/Kiritimati", (1.9, -157.4)),
        ("America/Adak", (51.9, -176.6)),
    ],
)
@pytest.mark.parametrize("day", [date(2030, 1, 15), date(2030, 3, 31), date(2030, 7, 1)])
def test_sunrise_and_sunset_agree_with_astrals_own(place, day):
    [span_s] = schedule("sunrise to sunset", place=place).spans_of(day)
    expected = [event(Observer(*place[1]), day, place[0]).timestamp() for event in (sun.sunrise, sun.sunset)]
    assert span_s == pytest.approx(expected, abs=60, rel=0)


@pytest.mark.parametrize(
    ("period", "summer_h", "winter_h"),
    [("sunrise to sunset", 24, 0), ("sunset to sunrise", 0, 24), ("sunrise-1h to sunrise+3h", 4, 4)],
)
def test_polar_days_and_nights(period, summer_h, winter_h):
    plan = schedule(period, place=SVALBARD)
    hours = [hours_on(plan, day, SVALBARD) for day in ("2030-06-21", "2030-12-21")]
    assert hours == pytest.approx([summer_h, winter_h], abs=0.02)


def test_a_dawn_is_heard_on_every_day_of_a_polar_year():
    plan = schedule("sunrise to sunrise+2h", place=SVALBARD)
    starts_s = [plan.spans_of(date(2030, 1, 1) + timedelta(days))[0][0] for days in range(365)]
    assert all(22 < (starts_s[day + 1] - starts_s[day]) / 3_600 < 26 for day in range(364))
    assert all(plan.is_on(start_s + 60) for start_s in starts_s)


def test_a_duty_cycle_starts_with_its_period_and_keeps_step_across_midnight():
    plan = schedule("23:50 to 00:20", duty_s=(60, 360))
    start_s = datetime(2030, 5, 1, 23, 50, tzinfo=ZoneInfo(OXFORD[0])).timestamp()
    assert [minute for minute in range(-10, 60) if plan.is_on(start_s + 60 * minute)] == [0, 7, 14, 21, 28]
    assert schedule(duty_s=(60, 240)).share_on(start_s, 2) == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize(
    "text", ["5 to 9", "05:00", "25:00 to 26:00", "dawn to dusk", "sunrise+30 to sunset", ""]
)
def test_a_period_that_could_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="not a period like"):
        parse_period(text)
