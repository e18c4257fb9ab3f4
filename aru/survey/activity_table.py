"""The table that `aru activity` writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from aru import text
from aru.errors import Notes
from aru.results.folder import OutputFolder
from aru.survey.activity import Activity, Slot, Tally
from aru.survey.clock import elapsed_s, on_clock_of, sunrise_and_sunset
from aru.survey.reading import FolderReader
from aru.survey.records import Stretch

PeriodLength = Literal["recording", "hour", "day"]

_COLUMNS = (
    "site recorder start heard_s bird_s lost_s muted_s minutes_from_sunrise clock is_estimate "
    "date hour model threshold"
)


def read_activity(folders: Sequence[OutputFolder], notes: Notes, by: PeriodLength = "hour") -> Activity:
    activity = Activity(by_recording=by == "recording")
    for record in FolderReader(folders, notes, gates_apart=True).read():
        activity.add(record)
        if isinstance(record, Stretch) and not record.start:
            notes.add("Recordings with no date, which are in rows with no start", record.provenance)
    activity.note_doubts(notes)
    return activity


@dataclass
class _Period:
    slot: Slot
    tally: Tally
    # Whether it has clips that the species classifier may not have heard.
    lacks_species: bool = False

    @property
    def has_effort(self) -> bool:
        return bool(self.tally.heard_s or self.tally.lost_s)


def activity_rows(
    activity: Activity, by: PeriodLength, dates_unverified: bool, notes: Notes
) -> Iterator[list[str]]:
    """The rows of the table, with the header first."""
    periods = _periods(activity, by, dates_unverified)
    names = sorted({name for period in periods for name in period.tally.named_s})
    of_recording = ("file", "recording_id") * (by == "recording")
    yield [*_COLUMNS.split(), *of_recording, *(text.one_line(f"{kind}_s:{name}") for kind, name in names)]
    has_species = any(kind == "species" for kind, _ in names)
    for period in periods:
        period.lacks_species &= has_species
        _note_doubts(period, notes)
        yield _cells(period, names, by)


def _periods(activity: Activity, by: PeriodLength, dates_unverified: bool) -> list[_Period]:
    """The hours or days in order of station and time, with the undated last."""
    periods: dict[object, _Period] = {}
    for slot in sorted(activity.hours, key=_order):
        hour = activity.hours[slot]
        start = None if slot.is_unverified and not dates_unverified else slot.start
        if start and by == "day":
            start = _midnight(start, hour)
        # The clocks may change during a day, and it is still one day.
        when = start and {"recording": True, "hour": start, "day": start.date()}[by]
        key = slot.station, when, slot.is_unverified, slot.gate, slot.recording_id
        period = periods.setdefault(key, _Period(slot._replace(start=start), Tally(hour.provenance)))
        period.tally.add(hour)
        period.lacks_species |= not activity.is_classified(slot)
    return sorted(periods.values(), key=lambda period: (*_order(period.slot), _first_heard_s(period.tally)))


def _first_heard_s(tally: Tally) -> tuple[float, str]:
    return elapsed_s(tally.first_heard) if tally.first_heard else 0, tally.provenance.file


def _cells(period: _Period, names: list[tuple[str, str]], by: PeriodLength) -> list[str]:
    slot, tally, provenance = period.slot, period.tally, period.tally.provenance
    start = slot.start and tally.first_heard if by == "recording" and tally.first_heard else slot.start

    def effort(value_s: float) -> str:
        return _seconds(value_s) if period.has_effort else ""

    def part(value_s: float) -> str:
        """Seconds capped at those heard, since a microphone's windows and minutes are timed apart."""
        return _seconds(min(value_s, tally.heard_s) if period.has_effort else value_s)

    def named(name: tuple[str, str]) -> str:
        is_unknown = name[0] == "species" and period.lacks_species and name not in tally.named_s
        return "" if is_unknown else part(tally.named_s.get(name, 0))

    return [
        *map(text.cell, slot.station),
        start.isoformat() if start else "",
        effort(tally.heard_s),
        part(tally.bird_s),
        effort(tally.lost_s),
        effort(tally.muted_s),
        _minutes_from_sunrise(start and (tally.first_heard or start), tally),
        "unverified" if slot.is_unverified else "",
        str(int(tally.is_estimate)),
        f"{start.date()}" if start else "",
        str(start.hour) if start and by != "day" else "",
        text.cell(slot.gate.model),
        "" if slot.gate.threshold is None else str(slot.gate.threshold),
        *(provenance.file, provenance.recording_id) * (by == "recording"),
        *map(named, names),
    ]


def _order(slot: Slot) -> tuple[object, ...]:
    return (
        slot.station,
        not slot.start,
        elapsed_s(slot.start) if slot.start else 0,
        slot.is_unverified,
        str(slot.gate),
    )


def _midnight(time: datetime, tally: Tally) -> datetime:
    zone = time.tzinfo and tally.provenance.zone
    return on_clock_of(zone, time.replace(hour=0, tzinfo=zone or time.tzinfo))


def _minutes_from_sunrise(start: datetime | None, tally: Tally) -> str:
    sunrise = start and sunrise_and_sunset(tally.provenance.position, start)[0]
    return f"{(start - sunrise).total_seconds() / 60:z.1f}" if start and sunrise else ""


def _seconds(value_s: float) -> str:
    return text.seconds(round(value_s, 3))


def _note_doubts(period: _Period, notes: Notes) -> None:
    (station, start, is_unverified, *_), tally = period.slot, period.tally
    lacks_zone = start and tally.provenance.position and not start.tzinfo
    has_targets = tally.provenance.targets or any(kind == "target" for kind, _ in tally.named_s)
    for applies, kind in (
        (tally.is_estimate, "Rows with no stored scores, whose bird_s is the clips' length less padding"),
        (not period.has_effort, "Rows with no record of the time heard, whose heard_s is empty"),
        (is_unverified and not start, "Rows of unverified time, which only --with-unverified dates"),
        (not station.site, "Rows with no site, since no one row of the deployments covers them"),
        (lacks_zone, "Rows with no sunrise, for want of a timezone"),
        (period.lacks_species, "Rows with empty species, since the classifier may not have heard them"),
        (has_targets, "Rows from a model with named targets, whose bird_s is of those targets alone"),
    ):
        if applies:
            notes.add(kind, tally.provenance)
