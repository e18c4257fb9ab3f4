"""Reading the table of deployments, as people keep it in a spreadsheet."""

import difflib
import logging
import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from aru.audio.start_time import parse_zone
from aru.errors import AruError
from aru.labels.table import Row, read_table
from aru.results.deployments import Deployment
from aru.text import one_line

MAX_BYTES = 2**20
_MAX_NAME_CHARACTERS = 100
# Enough for a clock that started again from 1970.
_MAX_OFFSET_S = 100 * 366 * 86_400
_COLUMNS = (
    *("serial", "folder", "site", "recorder", "latitude", "longitude", "timezone", "clockoffsets"),
    *("from", "to", "exclude"),
)
# Headers that a survey's own table may have, with the column that each probably means.
_MEANT = {
    **{"lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude", "tz": "timezone"},
    **{"start": "from", "startdate": "from", "end": "to", "enddate": "to", "offset": "clockoffsets"},
}
_TIME = re.compile(r"(.*?)(?:[T ,]+(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[+-][\d:]+)?)?", re.I)
_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %m %Y", "%m %d %Y")

log = logging.getLogger(__name__)


def read_deployments(path: Path) -> list[Deployment]:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise AruError(
                f"{path} is not a table of under 1 MB. Give --deployments the sheet, saved as CSV."
            )
        rows = read_table(path, ["serial", "folder"])
    except OSError as error:
        raise AruError(f"Cannot read the deployments {path}: {error.strerror}. Check the path.") from error
    if not rows:
        raise AruError(f"{path} has no rows under its header. Add a row for each recorder and period.")
    for key in rows[0].cells:
        near = [_MEANT[key]] if key in _MEANT else difflib.get_close_matches(key, _COLUMNS, 1, 0.75)
        if near and near[0] not in rows[0].cells:
            meant = near[0].replace("clockoffsets", "clock_offset_s")
            log.warning(f"The column '{key}' of {path} is not used. If it means '{meant}', call it that.")
    return [_deployment(_without_na(row)) for row in rows]


def _without_na(row: Row) -> Row:
    """The row without R's NA for an empty cell. A site or a recorder may really be called that."""
    cells = {key: cell for key, cell in row.cells.items() if cell != "NA" or key in ("site", "recorder")}
    return Row(row.path, row.line, cells)


def _deployment(row: Row) -> Deployment:
    if not row.text("serial", "folder").strip("./\\"):
        raise row.error("there is no serial or folder. Give one, to say which recordings the row is for.")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", row.text("serial"), re.IGNORECASE):
        raise row.error(
            f"a spreadsheet made the serial {row.text('serial')} a number. Type it again as text."
        )
    latitude, longitude = _number(row, "latitude", 90), _number(row, "longitude", 180)
    if (latitude is None) != (longitude is None):
        raise row.error("a position needs both latitude and longitude.")
    first, end = _bound(row, "from"), _bound(row, "to")
    if first and end and end.replace(tzinfo=None) <= first.replace(tzinfo=None):
        raise row.error(f"to ({row.text('to')}) is not after from ({row.text('from')}). Correct one of them.")
    if zone := row.text("timezone"):
        try:
            parse_zone(zone)
        except ValueError as error:
            raise row.error(f"the {error}.") from error
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", offset := row.text("clock_offset_s")):
        raise row.error(f"clock_offset_s is {offset!r}, which may hold a thousands mark. Write it without.")
    return Deployment(
        row.line,
        *(_name(row, "serial"), one_line(row.text("folder")), _name(row, "site"), _name(row, "recorder")),
        *(latitude, longitude, zone, _number(row, "clock_offset_s", _MAX_OFFSET_S) or 0),
        *(first.isoformat() if first else "", end.isoformat() if end else ""),
        # People also tick a column with an x.
        exclude=row.text("exclude").lower() == "x" or bool(row.text("exclude") and row.yes_or_no("exclude")),
    )


def _name(row: Row, column: str) -> str:
    if len(name := one_line(" ".join(row.text(column).split()))) > _MAX_NAME_CHARACTERS:
        raise row.error(f"{column} is over {_MAX_NAME_CHARACTERS} characters long. Shorten it.")
    return name


def _number(row: Row, column: str, limit: float) -> float | None:
    if not (text := row.text(column)):
        return None
    with suppress(ValueError):
        if abs(number := float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) <= limit:
            return number
    raise row.error(f"{column} is {text!r}. Write a plain number from -{limit} to {limit}, such as -1.25.")


def _bound(row: Row, column: str) -> datetime | None:
    """The time in the column `from` or `to`. A `to` with no time of day takes in the whole of that day."""
    if not (text := row.text(column)):
        return None
    match = _TIME.fullmatch(" ".join(text.split()))
    assert match
    date, hour, minutes, half, zone = match.groups("")
    days = set()
    # With points between its numbers, a date never has its month first.
    for layout in _DATES[: -1 if re.match(r"\d+\.", date) else None]:
        with suppress(ValueError):
            days.add(datetime.strptime(" ".join(re.findall(r"\w+", date)), layout))
    if re.fullmatch(r"\d{8}", date):
        with suppress(ValueError):
            days.add(datetime.fromisoformat(date))
    if len(days) > 1:
        raise row.error(
            f"{column} is {text!r}, where either number may be the month. Write it as 2024-05-31."
        )
    with suppress(KeyError, OverflowError, ValueError):
        day = days.pop()
        if not hour:
            return day + timedelta(days=column == "to")
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        return datetime.fromisoformat(f"{day.date()}T{hours:02}:{minutes}{zone.upper().replace('UTC', 'Z')}")
    raise row.error(f"{column} is {text!r}. Write a date as 2024-05-31, or a time as 2024-05-31 14:30.")
