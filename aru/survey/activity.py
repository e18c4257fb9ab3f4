"""Bird time over time heard, for each station and hour. `aru activity` and the report both show this."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from aru.errors import Notes
from aru.results.records import AUDIT_LABEL, FIRST_LIKELY_YEAR
from aru.survey.clock import elapsed_s, hour_of, spells, wall_day
from aru.survey.records import Gate, PlacedDetection, Provenance, Station, Stretch

_FIRST_LIKELY_DAY = wall_day(datetime(FIRST_LIKELY_YEAR, 1, 1))
_MAX_STRAY_DAYS = 2
# A dead microphone that still hisses looks just like days with no birds, so both are named.
_BIRDLESS_ADVICE = "Listen to a recording. If the microphone was dead, exclude those days in the deployments"
_MIN_BIRDLESS_DAYS = 2
# As a share of the recorder's best day. It is not zero, since hiss raises a few false alarms.
_BIRDLESS_SHARE = 0.02


class Slot(NamedTuple):
    """One hour of one station."""

    station: Station
    # None where the time is unknown.
    start: datetime | None
    is_unverified: bool
    gate: Gate
    # Empty unless each recording is tallied apart.
    recording_id: str


@dataclass(slots=True)
class Tally:
    """The seconds of a slot that were heard, lost and muted, and that held birds."""

    # That of the first recording that added to it.
    provenance: Provenance
    heard_s: float = 0
    lost_s: float = 0
    muted_s: float = 0
    bird_s: float = 0
    is_estimate: bool = False
    first_heard: datetime | None = None
    # Whether it has clips that a species classifier is not known to have heard.
    has_unclassified: bool = False
    # The seconds of each species or target, by kind and name.
    named_s: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "Tally") -> None:
        self.heard_s += other.heard_s
        self.lost_s += other.lost_s
        self.muted_s += other.muted_s
        self.bird_s += other.bird_s
        self.is_estimate |= other.is_estimate
        self.has_unclassified |= other.has_unclassified
        self.note_heard(other.first_heard)
        for name, seconds in other.named_s.items():
            self.named_s[name] += seconds

    def note_heard(self, time: datetime | None) -> None:
        self.first_heard = min(filter(None, (self.first_heard, time)), key=elapsed_s, default=None)


class Activity:
    """Sorts detections and stretches into a tally for each slot."""

    def __init__(self, by_recording: bool = False) -> None:
        self.hours: dict[Slot, Tally] = {}
        self._by_recording = by_recording
        self._classified_days: set[tuple[Station, Gate, int | None]] = set()

    def add(self, record: PlacedDetection | Stretch) -> None:
        if isinstance(record, Stretch):
            if record.heard_s or record.lost_s:
                tally = self._tally(record, hour_of(record.start))
                tally.heard_s += record.heard_s
                tally.lost_s += record.lost_s
                tally.muted_s += record.muted_s
                tally.note_heard(record.start if record.heard_s else None)
        elif record.label != AUDIT_LABEL:
            provenance = record.provenance
            for hour, seconds in record.bird_s:
                tally = self._tally(record, hour)
                tally.bird_s += seconds
                tally.is_estimate |= record.is_estimate
                tally.has_unclassified |= not record.is_classified
                if record.is_classified:
                    self._classified_days.add(
                        (provenance.station, provenance.gate, wall_day(hour) if hour else None)
                    )
            for named in record.named:
                for hour, seconds in named.seconds:
                    self._tally(record, hour).named_s[named.kind, named.name] += seconds

    def is_classified(self, slot: Slot) -> bool:
        """Whether a species classifier heard all of this hour's clips, and some of that day's."""
        day = slot.station, slot.gate, wall_day(slot.start) if slot.start else None
        return day in self._classified_days and not self.hours[slot].has_unclassified

    def birdless_spells(self) -> dict[Station, list[tuple[str, str]]]:
        """A model of one species can rightly find nothing for days, so it has none."""
        days: defaultdict[Station, dict[str, Tally]] = defaultdict(dict)
        for slot, tally in self.hours.items():
            if slot.start and tally.heard_s and not (slot.is_unverified or tally.provenance.targets):
                days[slot.station].setdefault(f"{slot.start.date()}", Tally(tally.provenance)).add(tally)
        shares = {
            station: {day: t.bird_s / t.heard_s for day, t in own.items()} for station, own in days.items()
        }
        return {station: _birdless_spells(own) for station, own in shares.items()}

    def note_doubts(self, notes: Notes) -> None:
        odd_days = self.odd_days()
        for start, tally in self._verified():
            if wall_day(start) in odd_days:
                case = f"{start:%Y-%m-%d %H:%M}, {tally.provenance}"
                notes.add("Hours with an odd date, whose recorder's clock may have been wrong", case)
        for station, found in self.birdless_spells().items():
            for first, last in found:
                case = f"{station.recorder}, from {first} to {last}. {_BIRDLESS_ADVICE}"
                notes.add("Spells of days in which a recorder found next to nothing", case)

    def odd_days(self) -> set[int]:
        """The days that most likely come from a wrong clock.

        They are before 2001, or are a day or two with few records, a month from any other.
        """
        counts = Counter(wall_day(start) for start, _ in self._verified())
        odd = {day for day in counts if day < _FIRST_LIKELY_DAY}
        sizes = {spell: sum(counts[day] for day in spell) for spell in spells(counts.keys() - odd)}
        most = max(sizes.values(), default=0)
        strays = (
            spell for spell, size in sizes.items() if len(spell) <= _MAX_STRAY_DAYS and 2 * size <= most
        )
        return odd.union(*strays)

    def _verified(self) -> Iterator[tuple[datetime, Tally]]:
        return (
            (slot.start, hour) for slot, hour in self.hours.items() if slot.start and not slot.is_unverified
        )

    def _tally(self, record: PlacedDetection | Stretch, hour: datetime | None) -> Tally:
        provenance = record.provenance
        recording_id = provenance.recording_id * self._by_recording
        slot = Slot(provenance.station, hour, record.is_unverified, provenance.gate, recording_id)
        return self.hours.get(slot) or self.hours.setdefault(slot, Tally(record.provenance))


def _birdless_spells(share_by_day: Mapping[str, float]) -> list[tuple[str, str]]:
    """The first and last of each run of listening days on which next to nothing was found."""
    least = _BIRDLESS_SHARE * max(share_by_day.values(), default=0)
    runs = groupby(sorted(share_by_day), lambda day: share_by_day[day] <= least)
    spells = (list(days) for is_birdless, days in runs if is_birdless)
    return [(days[0], days[-1]) for days in spells if len(days) >= _MIN_BIRDLESS_DAYS]
