"""What a recorder says about itself in a file's headers and name."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from aru.audio.makers import broadcast_fields, frontier_labs_fields, wamd_fields
from aru.audio.start_time import around_time

_MAX_SERIAL_CHARACTERS = 100
_NUMBER = r"[+-]?\d{1,4}(?:\.\d+)?"
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth ([\dA-F]{16})")
# A battery that is out of range is "less than 2.5V" or "greater than 4.9V", which is no reading.
_AUDIOMOTH_BATTERY = re.compile(rf"battery (?:state )?was ({_NUMBER})V")
_AUDIOMOTH_OUT_OF_RANGE_V = (2.4, 5.0)
_AUDIOMOTH_TEMPERATURE = re.compile(rf"temperature was ({_NUMBER})C")
# A Song Meter SM3 puts its channels between the prefix and the date.
_PREFIX = re.compile(r"(.*?[^\W_])(?:_+[01]\+1|__[01]|_-[01]-)?[-_.]+")
# Archives put a UUID before the time. It names the recording, and not the recorder.
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
# Frontier Labs: "[-27.3888 152.8808]", or "-27.3888+152.8808".
_NAME_POSITION = re.compile(r"[\[_ ]([+-]?\d\d?\.\d{4,})(?: |(?=[+-]))([+-]?\d{1,3}\.\d{4,})")


class Metadata(NamedTuple):
    serial: str = ""
    latitude: float | None = None
    longitude: float | None = None
    battery_v: float | None = None
    temperature_c: float | None = None


def guano_of_chunks(chunks: Mapping[bytes, bytes]) -> str:
    """A WAV's GUANO, followed by what its other headers say."""
    others = wamd_fields(chunks.get(b"wamd", b"")), broadcast_fields(chunks.get(b"bext", b""))
    return chunks.get(b"guan", b"").decode(errors="replace") + "".join(map(_lines, others))


def guano_of_tags(tags: Mapping[str, str]) -> str:
    """GUANO from the tags of a format other than WAV. Our own FLAC clips carry it as their comment."""
    tags = {key.lower(): value for key, value in tags.items()}
    return tags.get("comment", "") + _lines(frontier_labs_fields(tags))


def guano_fields(guano: str) -> dict[str, str]:
    """The first value that each key is given."""
    lines = (line.partition(":") for line in reversed(guano.split("\n")))
    return {key.strip(): text for key, _, value in lines if (text := value.strip("\0 \t\r"))}


def read_metadata(guano: str, comment: str, file_name: str = "") -> Metadata:
    """What a recorder says of itself, from the GUANO, or else from an AudioMoth's comment or the name."""
    fields = guano_fields(guano)

    def text(key: str, pattern: re.Pattern[str]) -> str:
        match = pattern.search(comment)
        return fields.get(key) or (match[1] if match else "")

    named = _NAME_POSITION.search(around_time(file_name)[1])
    position = _position(fields.get("Loc Position", "")) or (named and _position(" ".join(named.groups())))
    latitude, longitude = position or (None, None)
    # GUANO has no key for the battery, so each maker puts one under its own name.
    battery_key = next((key for key in fields if key.lower().endswith("battery voltage")), "")
    battery_v = _number(text(battery_key, _AUDIOMOTH_BATTERY).rstrip(" Vv"))
    if battery_key.startswith("OAD|") and battery_v in _AUDIOMOTH_OUT_OF_RANGE_V:
        battery_v = None
    return Metadata(
        serial=text("Serial", _AUDIOMOTH_SERIAL)[:_MAX_SERIAL_CHARACTERS],
        latitude=latitude,
        longitude=longitude,
        battery_v=battery_v,
        temperature_c=_number(text("Temperature Int", _AUDIOMOTH_TEMPERATURE)),
    )


def time_expansion(guano: str, length_s: float) -> float:
    """How many times slower than life a bat detector has stored the sound, of which there is this much."""
    fields = guano_fields(guano)
    factor, stated_s = _number(fields.get("TE", "")) or 1, _number(fields.get("Length", ""))
    # Some programs undo the expansion, and leave its field behind.
    is_undone = stated_s and abs(stated_s - length_s) < abs(stated_s - length_s / factor)
    return 1 if is_undone or factor < 1 else factor


def name_prefix(file_name: str) -> str:
    """What comes before the date, as in S4A03895_20190522_050000.wav."""
    match = _PREFIX.fullmatch(around_time(file_name)[0])
    return match[1] if match and not _UUID.fullmatch(match[1]) else ""


def _lines(fields: Mapping[str, str]) -> str:
    return "".join(f"\n{key}: {' '.join(value.split())}" for key, value in fields.items() if value)


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(_NUMBER, text) else None


def _position(text: str) -> tuple[float, float] | None:
    numbers = re.fullmatch(rf"\[? *({_NUMBER})(?:[ ,]+|(?=[+-]))({_NUMBER})(?:[ ,+-].*|[\]/])?", text)
    match [float(part) for part in numbers.groups()] if numbers else []:
        # A recorder with no fix writes 0 0.
        case [float(north), float(east)] if abs(north) <= 90 and abs(east) <= 180 and (north or east):
            return north, east
    return None
