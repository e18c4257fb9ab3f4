"""What a recorder says about itself in a file's headers and name."""

import re
from typing import NamedTuple

_MAX_SERIAL_CHARACTERS = 100
_NUMBER = r"[+-]?\d{1,4}(?:\.\d+)?"
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth ([\dA-F]{16})")
# A battery that is out of range is "less than 2.5V" or "greater than 4.9V", which is no reading.
_AUDIOMOTH_BATTERY = re.compile(rf"battery (?:state )?was ({_NUMBER})V")
_AUDIOMOTH_TEMPERATURE = re.compile(rf"temperature was ({_NUMBER})C")
# A Song Meter SM3 puts its channels between the prefix and the date.
_PREFIX = re.compile(r"(.*?[^\W_])(?:_+[01]\+1|__[01]|_-[01]-)?[_-]+(?:19|20)\d{6}[_$T]\d{6}(?!\d)")
_TIME = re.compile(r"(?:19|20)\d{6}[_$T]\d{6}")


class Metadata(NamedTuple):
    serial: str = ""
    latitude: float | None = None
    longitude: float | None = None
    battery_v: float | None = None
    temperature_c: float | None = None


def read_metadata(guano: str, comment: str) -> Metadata:
    """From the GUANO, or else from an AudioMoth's comment."""
    lines = (line.partition(":") for line in guano.split("\n"))
    fields = {key.strip(): value.strip("\0 \t\r") for key, _, value in lines}

    def text(key: str, pattern: re.Pattern[str]) -> str:
        match = pattern.search(comment)
        return fields.get(key) or (match[1] if match else "")

    latitude, longitude = _position(fields.get("Loc Position", ""))
    return Metadata(
        serial=text("Serial", _AUDIOMOTH_SERIAL)[:_MAX_SERIAL_CHARACTERS],
        latitude=latitude,
        longitude=longitude,
        battery_v=_number(text("OAD|Battery Voltage", _AUDIOMOTH_BATTERY)),
        temperature_c=_number(text("Temperature Int", _AUDIOMOTH_TEMPERATURE)),
    )


def name_prefix(file_name: str) -> str:
    """What comes before the date, as in S4A03895_20190522_050000.wav."""
    match = None if _TIME.match(file_name) else _PREFIX.match(file_name)
    return match[1] if match else ""


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(_NUMBER, text) else None


def _position(text: str) -> tuple[float, float] | tuple[None, None]:
    match [_number(part) for part in text.split()]:
        # A recorder with no fix writes 0 0.
        case [float(north), float(east)] if abs(north) <= 90 and abs(east) <= 180 and (north or east):
            return north, east
    return None, None
