"""The headers of Broadcast WAV, Wildlife Acoustics and Frontier Labs, given under GUANO's keys."""

import re
import struct
from collections.abc import Mapping

# A `wamd` chunk is a run of entries: a number that says what it is, a length, and that many bytes.
_ENTRY = struct.Struct("<HI")
_SERIAL, _START, _GPS_POSITION, _LAST_POSITION, _TEMPERATURE = 0x02, 0x05, 0x06, 0x14, 0x15
# A recorder writes about twenty, while a chunk of zeros would pass for a million.
_MAX_ENTRIES = 1_000
_BROADCAST_START = slice(320, 338)


def wamd_fields(chunk: bytes) -> dict[str, str]:
    entries = _wamd_entries(chunk)

    def text(entry: int) -> str:
        return entries.get(entry, b"").decode(errors="replace").strip("\0 ")

    return {
        "Timestamp": text(_START),
        "Serial": text(_SERIAL),
        "Loc Position": _wamd_position(text(_GPS_POSITION)) or _wamd_position(text(_LAST_POSITION)),
        "Temperature Int": text(_TEMPERATURE).removesuffix("C"),
    }


def broadcast_fields(chunk: bytes) -> dict[str, str]:
    """From a `bext` chunk, whose standard allows any of several marks between the numbers."""
    numbers = re.fullmatch(rb"(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)", chunk[_BROADCAST_START])
    return {"Timestamp": (b"%s-%s-%sT%s:%s:%s" % numbers.groups()).decode()} if numbers else {}


def frontier_labs_fields(tags: Mapping[str, str]) -> dict[str, str]:
    """GUANO fields from a FLAC's tags, whose names must be in lower case."""
    location, battery, serial = (tags.get(key, "") for key in ("sensorlocation", "batterylevel", "sensoruid"))
    # The charge as a percentage, and then the volts.
    volts = re.fullmatch(r"\S+ +(\d+\.\d+)\D*", battery.strip())
    return {
        "Timestamp": tags.get("recordingstart", ""),
        "Serial": "" if serial.strip().lower() == "unknown" else serial,
        "Loc Position": location,
        "Battery Voltage": volts[1] if volts else "",
    }


def _wamd_entries(chunk: bytes) -> dict[int, bytes]:
    entries, end = {}, 0
    for _ in range(_MAX_ENTRIES):
        start = end + _ENTRY.size
        if start > len(chunk):
            break
        entry, size = _ENTRY.unpack_from(chunk, end)
        end = start + size
        if end <= len(chunk):
            entries[entry] = chunk[start:end]
    return entries


def _wamd_position(text: str) -> str:
    """A Song Meter writes "WGS84,41.7,N,121.5,W", and an Echo Meter "WGS84,41.7,-121.5"."""
    match [part.strip() for part in text.split(",")[1:]]:
        case [north, "N" | "S" as north_or_south, east, "E" | "W" as east_or_west, *_]:
            return f"{'-' * (north_or_south == 'S')}{north} {'-' * (east_or_west == 'W')}{east}"
        case [north, east, *_]:
            return f"{north} {east}"
    return ""
