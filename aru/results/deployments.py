"""Which recorder stood where and when, and what that makes of a recording's names, position and time."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from aru import text
from aru.audio.metadata import name_prefix
from aru.audio.source import Source
from aru.audio.start_time import in_zone, parse_zone
from aru.labels.cover import Cover
from aru.results.records import Headers, Place, Recording, RunRecord, parse_time

# Folders inside a recorder's own: one a day or a visit, and a Song Meter's for its audio.
_DATE = r"\d{4}-?[01]\d-?[0-3]\d"
_INSIDE_A_CARD = re.compile(rf"([_ -]{_DATE})?(/(data\d?|visit[_ -]?\d+|{_DATE}))*$", re.IGNORECASE)
# Further than any recording runs.
_FOR_EVER_S = 1e10


class Deployment(NamedTuple):
    line: int
    serial: str
    folder: str
    site: str
    recorder: str
    latitude: float | None
    longitude: float | None
    timezone: str
    # How far the recorder's clock was ahead.
    clock_offset_s: float
    # ISO 8601, or empty for no bound. The end is the first moment that is outside.
    first_time: str
    end_time: str
    # Whether the period is to be left out of every answer.
    exclude: bool = False


class Deployments:
    def __init__(self, rows: Iterable[Deployment] = ()) -> None:
        self.rows = list(rows)
        self._names_sites = any(row.site and not row.exclude for row in self.rows)
        self._by_serial: dict[str, list[Deployment]] = {}
        for row in self.rows:
            self._by_serial.setdefault(row.serial.casefold(), []).append(row)

    def place(self, recording: Recording, run: RunRecord) -> Recording:
        """One that matches no row, or several, goes by its own headers and the run's config."""
        matches = [row for row in self.rows_of(recording, run) if _is_in_period(recording, row)]
        # A row that excludes time lies on top of any other.
        rows = [row for row in matches if not row.exclude] or matches[:1]
        row, headers = rows[0] if len(rows) == 1 else None, recording.headers
        positions = [
            (row.latitude, row.longitude) if row else (None, None),
            (headers.recorded_latitude, headers.recorded_longitude),
            run.get("position") or (None, None),
        ]
        latitude, longitude = next(
            (position for position in positions if position[0] is not None), (None, None)
        )
        own_name = text.one_line(run.get("recorder") or "") or recording.serial or name_prefix(recording.name)
        place = Place(
            timestamp=text.timestamp(_true_start(recording, row)),
            recorder=(row and row.recorder) or own_name or folder_of(recording),
            site=(row and row.site) or text.one_line(run.get("site") or ""),
            latitude=latitude,
            longitude=longitude,
            deployment_lines=" ".join(str(row.line) for row in rows),
        )
        return recording._replace(place=place)

    def rows_of(self, recording: Recording, run: RunRecord) -> list[Deployment]:
        """The rows of its recorder and folder, whatever their periods."""
        names = ("", recording.serial, name_prefix(recording.name), run.get("recorder") or "")
        serials = {text.one_line(name).casefold() for name in names}
        rows = sorted(row for serial in serials for row in self._by_serial.get(serial, ()))
        return [row for row in rows if _is_in_folder(recording, row)]

    def excluded_time(self, recording: Recording, run: RunRecord) -> Cover:
        """The seconds of a placed recording that lie in an excluded period."""
        start, spans = parse_time(recording.place.timestamp), []
        for row in self.rows_of(recording, run):
            if row.exclude and (start or not (row.first_time or row.end_time)):
                first_s = _seconds_until(row.first_time, start) if start and row.first_time else 0
                end_s = _seconds_until(row.end_time, start) if start and row.end_time else _FOR_EVER_S
                spans.append((first_s, end_s))
        is_growing = recording.source != "file"
        return Cover(spans).shared_with(
            Cover([(0, _FOR_EVER_S if is_growing else recording.time.duration_s)])
        )

    def site_of(self, recording: Recording, recorder: str = "") -> str:
        """A recorder stands for its site, unless the table names sites and gives this recording none."""
        is_unplaced = self._names_sites and len(recording.place.deployment_lines.split()) != 1
        return recording.place.site or ("" if is_unplaced else recorder or recording.place.recorder)


def headers_of(source: Source) -> Headers:
    metadata = source.metadata
    return Headers(
        serial=text.one_line(metadata.serial),
        battery_v=metadata.battery_v,
        temperature_c=metadata.temperature_c,
        recorded_timestamp=text.timestamp(source.start),
        recorded_latitude=metadata.latitude,
        recorded_longitude=metadata.longitude,
    )


def folder_of(recording: Recording) -> str:
    """What stands for a recorder that gives no name: the folder as it was given, or else its real name."""
    if recording.source != "file":
        return ""
    given, real = (
        _card(_parent(recording.slashed(path))) for path in (recording.file, recording.origin.path)
    )
    return given or real.rpartition("/")[2]


@lru_cache(maxsize=4096)
def _card(folder: str) -> str:
    return _INSIDE_A_CARD.sub("", folder.rstrip("/"), count=1).strip("/")


def _parent(path: str) -> str:
    return _fenced(path.rpartition("/")[0])


@lru_cache(maxsize=4096)
def _fenced(folder: str) -> str:
    """With a slash on each side of each name, so that only whole names match."""
    return "".join(f"/{part}" for part in folder.split("/") if part not in ("", ".", "..")) + "/"


def _is_in_folder(recording: Recording, row: Deployment) -> bool:
    folder = _fenced(row.folder.replace("\\", "/")).casefold()
    return any(
        folder in _parent(recording.slashed(path)).casefold()
        for path in (recording.file, recording.origin.path)
    )


def _is_in_period(recording: Recording, row: Deployment) -> bool:
    if not (start := _true_start(recording, row)):
        return not (row.first_time or row.end_time)

    has_begun = not row.first_time or _seconds_until(row.first_time, start) <= 0
    return has_begun and (not row.end_time or _seconds_until(row.end_time, start) > 0)


def _seconds_until(bound: str, start: datetime) -> float:
    """A bound with no zone is on the recording's own clock."""
    time = datetime.fromisoformat(bound)
    if not (time.tzinfo and start.tzinfo):
        time, start = time.replace(tzinfo=None), start.replace(tzinfo=None)
    return (time - start).total_seconds()


def _true_start(recording: Recording, row: Deployment | None) -> datetime | None:
    if not recording.headers.recorded_timestamp:
        return None
    start = datetime.fromisoformat(recording.headers.recorded_timestamp)
    if recording.recorder_zone:
        start = start.replace(tzinfo=start.tzinfo or parse_zone(recording.recorder_zone))
    if row:
        start -= timedelta(seconds=row.clock_offset_s)
        # A microphone's times already have the zone of their own moment.
        if row.timezone and recording.source != "microphone":
            zone = parse_zone(row.timezone)
            if not start.tzinfo:
                return in_zone(start, zone)
            return start.astimezone(timezone(start.astimezone(zone).utcoffset() or timedelta()))
    return in_zone(start, parse_zone(recording.assumed_zone) if recording.assumed_zone else None)
