"""Everything that a set of output folders holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from aru.errors import AruError, Notes
from aru.model.model_file import ANY_BIRD, any_of
from aru.report.drawn import WindowToMark, read_drawn
from aru.report.effort import StationAccount
from aru.results.folder import OutputFolder
from aru.results.records import AUDIT_LABEL, FormerDetection
from aru.survey.activity import Activity
from aru.survey.clock import DAY_S, spells, wall_day
from aru.survey.reading import FolderReader
from aru.survey.records import PlacedDetection, Station

# A page holds them all in memory.
MAX_DETECTIONS = 500_000


@dataclass(frozen=True)
class Season:
    detections: list[PlacedDetection]
    formers: list[FormerDetection]
    drawn: list[WindowToMark]
    accounts: dict[Station, StationAccount]
    activity: Activity
    # The columns of the charts, which can also show odd and unverified times.
    days: list[int | None]
    verified_days: list[int]
    notes: Notes
    # What the models looked for, such as "birds" or "wren".
    sought: str

    def silences(self) -> dict[Station, str]:
        """How each station went quiet, or nothing."""
        ends_s = {station: account.end_s for station, account in self.accounts.items()}
        # A recorder that was moved on has not gone quiet at its earlier sites.
        latest = {station.recorder: station for station in sorted(ends_s, key=ends_s.__getitem__)}
        # Nor has one whose season was over before the next one's began.
        seasons = spells(self.verified_days)

        def season_end_s(end_s: float) -> float:
            last_day = next((days[-1] for days in seasons if days[-1] + 1 >= end_s // DAY_S), inf)
            return max(time_s for time_s in (*ends_s.values(), end_s) if time_s // DAY_S <= last_day + 1)

        return {
            other: account.silence(
                season_end_s(ends_s[other]) if latest[other.recorder] == other else ends_s[other]
            )
            for other, account in self.accounts.items()
        }


def read_season(folders: Sequence[OutputFolder], notes: Notes | None = None) -> Season:
    accounts: defaultdict[Station, StationAccount] = defaultdict(StationAccount)
    notes, activity, detections = notes or Notes(), Activity(), []
    sought: set[str] = set()
    reader = FolderReader(folders, notes, _check_fits)
    for record in reader.read():
        # The folders of aru-gate and of earlier releases name their targets only in their detections.
        sought.update(
            record.provenance.targets or ([record.label] if isinstance(record, PlacedDetection) else ())
        )
        activity.add(record)
        if isinstance(record, PlacedDetection):
            detections.append(record)
            accounts[record.provenance.station].add_detection(record)
        else:
            accounts[record.provenance.station].add_stretch(record)
    activity.note_doubts(notes)
    odd_days = activity.odd_days()
    for account in accounts.values():
        account.disregard(odd_days)
    days = {(wall_day(slot.start), slot.is_unverified) for slot in activity.hours if slot.start}
    verified = sorted({day for day, is_unverified in days if not is_unverified} - odd_days)
    drawn = read_drawn(folders, reader.recordings, notes)
    axis = day_axis(day for day, _ in days)
    names = ["birds" if name == ANY_BIRD else name for name in sorted(sought - {AUDIT_LABEL}) or [ANY_BIRD]]
    return Season(
        detections,
        reader.formers,
        drawn,
        dict(sorted(accounts.items())),
        activity,
        axis,
        verified,
        notes,
        any_of(names),
    )


def day_axis(days: Iterable[int]) -> list[int | None]:
    """These days and those between. None is a long break, so that one stray year does not crush a season."""
    return [day for spell in spells(days) for day in (None, *spell)][1:]


def _check_fits(detections: int) -> None:
    if detections > MAX_DETECTIONS:
        raise AruError(
            f"There are {detections:,} detections, and a page holds {MAX_DETECTIONS:,}. "
            "Report on fewer folders at a time."
        )
