"""When a recording began, as its headers and its name say. Neither a time nor a zone is ever guessed.

The rule is that a header counts, and the name fills in what that lacks. But a header that was copied into the
pieces of a recording gives them all one time, so there the name counts, in the header's zone.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import reduce
from typing import NamedTuple
from zoneinfo import ZoneInfo

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CLOCK = r"(?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?P<fraction>\.\d+)?"
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_GUANO = re.compile(
    rf"^[ \t]*Timestamp *: *{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)[T ]{_CLOCK}"
    rf"(?P<zone>Z|{_OFFSET})?[ \t\r\0]*$",
    re.MULTILINE,
)
_AUDIOMOTH = re.compile(
    rf"Recorded at {_CLOCK} (?P<day>\d\d)/(?P<month>\d\d)/{_YEAR} \((?P<zone>UTC(?:{_OFFSET})?)\)"
)
_NAME = re.compile(
    rf"""(?<!\d){_YEAR} (?P<dash>[-_.])? (?P<month>\d\d) (?(dash)(?P=dash))
    (?P<day> \d\d | [ ]\d(?=T) )  # Some Frontier Labs recorders write a space for a zero.
    # Only a date with no dashes may run on into its time.
    (?: (?P<iso>T) | -birdnet-(?:RTSP_\d+-)? | [-_$ ] | (?(dash)(?!)) )
    (?P<hour>\d\d) (?P<colon>[-_.:]?) (?P<minute>\d\d) (?P=colon) (?P<second>\d\d)
    (?P<fraction> (?: \.\d{{1,6}} | _\d{{3}} ) (?![\dA-Ya-z]) | \d{{6}}(?=[Z+-]) )? (?!\d)
    (?P<zone>
        _?Z (?![A-Za-z])
        | [-_ (]? (?:UTC|GMT) (?: [+-]\d\d?(?::?\d\d)? (?!\d) | (?![A-Za-z]) )
        | [_ (] [+-]\d{{4}} (?!\d)
        | [+-] (?:0\d|1[0-4]) :? (?:00|15|30|45) (?!\d)
        # Hours alone, unless they start a latitude, or end the name as the number of a part does.
        | (?: \+ | - (?(iso)|(?!\d+\.\w+$)) ) (?:0\d|1[0-4]) (?!\.?\d)
        | (?P<doubt> [+-]\d (?!\d|\.\w+$) )
    )?""",
    re.VERBOSE | re.ASCII,
)
_SOUNDTRAP_NAME = re.compile(
    r"\d{4,10}\.(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)"
    r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?=\.)",
    re.ASCII,
)
# Old AudioMoth firmware writes Unix time, from 0 if its clock was never set. Digits alone are more likely a
# catalogue number, unless the name ends as theirs do.
_HEX_NAME = re.compile(r"(?:[56]\d{7}|0{8})\.WAV|(?=[56]|000)(?!\d{8})[\dA-Fa-f]{8}\.\w+", re.ASCII)
# Clocks in different zones are at least a quarter of an hour apart.
_SAME_ZONE = timedelta(minutes=10)
_QUARTER_HOUR, _MAX_OFFSET = timedelta(minutes=15), timedelta(hours=14)
# A recorder can name a file this long before it writes the header.
_SAME_MOMENT = timedelta(seconds=10)


class Start(NamedTuple):
    time: datetime | None
    # How the header and the name disagree, and which of them counts. Empty if they agree.
    conflict: str = ""


def header_time(guano: str, comment: str) -> datetime | None:
    """The first valid time in the GUANO and the AudioMoth comment. The later fill in what it lacks."""
    times = [*_times(_GUANO.finditer(guano)), *_times(_AUDIOMOTH.finditer(comment))]
    return reduce(_filled_in, times) if times else None


def settled_start(header: datetime | None, file_name: str, first_copy: Callable[[], str] = str) -> Start:
    """If the header was copied from another file, `first_copy` names the first that has it."""
    if not (header and (named := name_time(file_name))):
        return Start(header or name_time(file_name))
    start = _filled_in(header, named)
    # If the header gives no zone and the name does, only the name says which moment it was.
    start = named if named.tzinfo and not start.tzinfo else start
    in_its_zone = named.replace(tzinfo=named.tzinfo or start.tzinfo)
    if abs(in_its_zone - start) < timedelta(seconds=1):
        return Start(start)
    both = f"its header says {header:%Y-%m-%d %H:%M:%S} and its name {named:%Y-%m-%d %H:%M:%S}"
    moment = start.replace(tzinfo=start.tzinfo or UTC)
    if first := name_time(first_copy()):
        # No piece begins before the whole does, so names that seem to are on a clock further west.
        behind = timedelta() if named.tzinfo else _clock_behind(first.replace(tzinfo=None), moment)
        if (piece_start := in_its_zone + behind) > start + _SAME_MOMENT * bool(behind):
            return Start(
                piece_start, f"{both}. The name counts, since the header was copied from another file"
            )
    is_same = zone_between(named.replace(tzinfo=None), moment) is not None
    return Start(start, "" if is_same else f"{both}. The header counts")


def _clock_behind(clock_time: datetime, moment: datetime) -> timedelta:
    offset = zone_between(clock_time, moment)
    return timedelta() if offset is None else max(timedelta(), (moment.utcoffset() or timedelta()) - offset)


def zone_between(clock_time: datetime, moment: datetime) -> timedelta | None:
    """The offset of the zone in which a clock shows this at that moment, if there is such a zone."""
    ahead = clock_time.replace(tzinfo=UTC) - moment
    offset = round(ahead / _QUARTER_HOUR) * _QUARTER_HOUR
    return offset if abs(ahead - offset) <= _SAME_MOMENT and abs(offset) <= _MAX_OFFSET else None


def around_time(file_name: str) -> tuple[str, str]:
    """What comes before and after the time in a name. Both are empty if it has none."""
    if match := _NAME.search(file_name):
        return file_name[: match.start()], file_name[match.end() :]
    if match := _SOUNDTRAP_NAME.match(file_name):
        return file_name[: match.start("year")], file_name[match.end() :]
    return "", ""


def parse_zone(text: str) -> tzinfo:
    """A zone from an IANA name or an offset. Raises ValueError for anything else."""
    try:
        match = re.fullmatch(f"(?:UTC)?{_OFFSET}", text)
        return _offset(match.groupdict("")) if match else ZoneInfo(text)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"timezone '{text}' is not a name like 'Europe/London' or 'UTC+1'") from None


def in_zone(start: datetime | None, zone: tzinfo | None) -> datetime | None:
    """Give a zone to a start that has none.

    The offset is fixed, so times run on evenly when clocks change.
    """
    if start and not start.tzinfo and zone:
        return start.replace(tzinfo=timezone(zone.utcoffset(start) or timedelta()))
    return start


def _offset(parts: dict[str, str]) -> timezone:
    offset = timedelta(hours=int(parts["hours"] or 0), minutes=int(parts["minutes"] or 0))
    return timezone(-offset if parts["sign"] == "-" else offset)


def name_time(file_name: str) -> datetime | None:
    if _HEX_NAME.fullmatch(file_name):
        return datetime.fromtimestamp(int(file_name[:8], 16), UTC)
    return next(_times(filter(None, [*_NAME.finditer(file_name), _SOUNDTRAP_NAME.match(file_name)])), None)


def _times(matches: Iterable[re.Match[str]]) -> Iterator[datetime]:
    for match in matches:
        parts = match.groupdict("")
        # One signed digit may be an offset or a number, and a time that is hours out is worse than none.
        if not parts.get("doubt"):
            with suppress(ValueError):
                yield _time(parts)


def _time(parts: dict[str, str]) -> datetime:
    year, month, day = (int(parts[name]) for name in ("year", "month", "day"))
    hour, minute, second = (int(parts[name]) for name in ("hour", "minute", "second"))
    microsecond = int(parts.get("fraction", "").lstrip("._")[:6].ljust(6, "0"))
    offset = re.search(_OFFSET, parts.get("zone", ""))
    zone = _offset(offset.groupdict("")) if offset else UTC if parts.get("zone") else None
    midnight = datetime(year if year > 99 else 2000 + year, month, day, tzinfo=zone)
    if (hour, minute, second, microsecond) == (24, 0, 0, 0):
        return midnight + timedelta(days=1)
    return midnight.replace(hour=hour, minute=minute, second=second, microsecond=microsecond)


def _filled_in(time: datetime, other: datetime) -> datetime:
    ahead = other.replace(tzinfo=None) - time.replace(tzinfo=None)
    if not time.microsecond and timedelta() < ahead < timedelta(seconds=1):
        time += ahead
    return time.replace(tzinfo=other.tzinfo) if not time.tzinfo and abs(ahead) < _SAME_ZONE else time
