"""What a file does not say of its recorder, and the other files do: its serial number and its zone."""

import logging
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from aru.audio.metadata import name_prefix
from aru.audio.start_time import name_time, parse_zone, zone_between
from aru.results.deployments import folder_of
from aru.results.records import Recording, parse_time
from aru.results.store import Store

# A time on a recorder's clock, and the offset that the clock is known to have had then.
_Witness = tuple[datetime, timedelta]

log = logging.getLogger(__name__)


def settle_serials(store: Store) -> None:
    """Give a file that has no serial number the one in its recorder's other files, if they all agree."""
    ledger, was_settled = store.ledger, False
    serials: defaultdict[object, set[str]] = defaultdict(set)
    for recording in ledger.recordings(with_hidden=True):
        was_settled |= bool(recording.recorder_serial)
        if recording.source == "file":
            *_, key = _keys(recording)
            serials[key].add(recording.headers.serial)
    shared = {key: max(own) for key, own in serials.items() if len(own) == 2 and "" in own}
    for recording in map(ledger.recording, ledger.recording_numbers() if shared or was_settled else ()):
        serial = shared.get(next(_keys(recording)), "") if recording.source == "file" else ""
        if serial != recording.recorder_serial:
            settled = recording._replace(recorder_serial=serial)
            store.amend(recording, store.deployments.place(settled, ledger.run(recording.run)))


def settle_zones(store: Store) -> None:
    """Give each file that names no zone the one that its recorder's other files show, and say so once."""
    ledger = store.ledger
    stated: defaultdict[object, list[_Witness]] = defaultdict(list)
    skipped: defaultdict[object, list[_Witness]] = defaultdict(list)
    zones_by_line = {str(row.line): row.timezone for row in store.deployments.rows}
    was_settled = False
    for recording in ledger.recordings(with_hidden=True):
        was_settled |= bool(recording.recorder_zone)
        start = parse_time(recording.headers.recorded_timestamp) if recording.source == "file" else None
        if start and start.tzinfo:
            if (named := name_time(recording.name)) and (offset := zone_between(named, start)) is not None:
                for key in _keys(recording):
                    stated[key].append((named.replace(tzinfo=None), offset))
        elif start:
            name = zones_by_line.get(recording.place.deployment_lines) or recording.assumed_zone
            if name and _is_skipped(start, zone := parse_zone(name)):
                skipped[next(_keys(recording))].append((start, zone.utcoffset(start) or timedelta()))
    if not (stated or skipped or was_settled):
        return
    for witnesses in *stated.values(), *skipped.values():
        witnesses.sort()

    notices: dict[str, str] = {}
    for recording in map(ledger.recording, ledger.recording_numbers()):
        start, key = parse_time(recording.headers.recorded_timestamp), next(_keys(recording))
        if not start or start.tzinfo or recording.source != "file":
            continue
        zone_name = ""
        if key in stated:
            zone_name = _name(_nearest(stated[key], start)[1])
            notice = f"files with no zone, such as {recording.file}, are in {zone_name}, as its others are."
        elif key in skipped and start >= skipped[key][0][0]:
            missing, offset = skipped[key][bisect(skipped[key], (start, timedelta.max)) - 1]
            zone_name = _name(offset)
            notice = (
                f"it recorded at {missing:%Y-%m-%d %H:%M}, a time that does not exist because of daylight "
                f"saving. So its clock is fixed, and from then on is read as {zone_name}."
            )
        if zone_name != recording.recorder_zone:
            settled = recording._replace(recorder_zone=zone_name)
            store.amend(recording, store.deployments.place(settled, ledger.run(recording.run)))
            if zone_name:
                notices.setdefault(recording.place.recorder, notice)
    for recorder, notice in notices.items():
        log.warning(f"Recorder '{recorder}': {notice}")


def _keys(recording: Recording) -> Iterator[object]:
    """The keys that identify its recorder, with the most reliable first."""
    if recording.headers.serial:
        yield "serial", recording.headers.serial
    prefix = name_prefix(recording.name)
    yield ("prefix", prefix) if prefix else ("folder", folder_of(recording))


def _is_skipped(time: datetime, zone: tzinfo) -> bool:
    return time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) != time


def _nearest(witnesses: list[_Witness], time: datetime) -> _Witness:
    after = bisect(witnesses, (time,))
    return min(witnesses[max(0, after - 1) : after + 1], key=lambda witness: abs(witness[0] - time))


def _name(offset: timedelta) -> str:
    return str(timezone(offset))
