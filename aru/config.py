"""The recorder's TOML file, and its mistakes in the words of that file."""

import difflib
import json
import os
import re
import tomllib
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import fields, replace

from aru.audio.start_time import parse_zone
from aru.errors import AruError
from aru.resources import DEFAULT_MODEL, SHIPPED_MODELS
from aru.schedule import Schedule, parse_period

CONFIG_FORMAT = 1
DEFAULT_OUT = "aru-out"
MAX_CONFIG_CHARACTERS = 100_000
# Live sound cannot be heard again, so nothing else can ever show what was lost.
_MICROPHONE_AUDIT_SHARE = 0.01

SpeechMode = Literal["mute", "keep"]
# With "auto", clips of compressed files are FLAC, and all others are WAV.
ClipFormat = Literal["auto", "wav", "flac", "none"]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=1, le=86_400)]
Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00-\x1f]*\Z")]


class MicrophoneConfig(Struct, frozen=True):
    device: Text | None = None
    channel: Annotated[int, Meta(ge=1)] | None = None
    rate_hz: Annotated[int, Meta(ge=8_000, le=768_000)] | None = None
    gain_db: Annotated[float, Meta(ge=-100, le=100)] | None = None
    max_bits: Literal[16, 24, 32] = 32


class ScheduleConfig(Struct, frozen=True):
    listen: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    on_s: Seconds | None = None
    off_s: Seconds | None = None

    def __post_init__(self) -> None:
        if (self.on_s is None) != (self.off_s is None):
            raise ValueError("a duty cycle needs both on_s and off_s")
        for period in self.listen or ():
            parse_period(period)


class StorageConfig(Struct, frozen=True):
    out: Text | None = None
    mount: Text | None = None
    clips: ClipFormat = "auto"
    speech: SpeechMode = "mute"
    reserve_mb: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    when_full: Literal["stop-audio", "delete-oldest"] = "stop-audio"
    audit_share: Share | None = None

    def __post_init__(self) -> None:
        if self.mount and (".." in self.folder.parts or not self.folder.is_relative_to(self.mount)):
            raise ValueError(f"out must lie inside the mount, {self.mount}")

    @property
    def folder(self) -> Path:
        return Path(self.mount or "", self.out or DEFAULT_OUT)

    @property
    def microphone_audit_share(self) -> float:
        if self.clips == "none":
            return 0
        return _MICROPHONE_AUDIT_SHARE if self.audit_share is None else self.audit_share


class BoardConfig(Struct, frozen=True):
    """Only a card that `aru deploy --card` prepared acts on these."""

    rtc: Literal["none", "pi5", "ds1307", "ds3231", "pcf8523", "pcf8563", "rv3028"] = "none"
    read_only: bool = True


class Config(Struct, frozen=True):
    format_version: Annotated[int, Meta(ge=1)] = CONFIG_FORMAT
    site: Annotated[str, Meta(max_length=200)] = ""
    name: Annotated[str, Meta(max_length=40)] = ""
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
    timezone: str | None = None
    trust_clock: bool = False
    model: Text = DEFAULT_MODEL
    threshold: Share | None = None
    microphone: MicrophoneConfig = field(default_factory=MicrophoneConfig)
    schedule: ScheduleConfig = field(default_factory=ScheduleConfig)
    storage: StorageConfig = field(default_factory=StorageConfig)
    board: BoardConfig = field(default_factory=BoardConfig)

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("a position needs both latitude and longitude")
        if not self.position and any(parse_period(text).follows_sun for text in self.schedule.listen or ()):
            raise ValueError("sunrise and sunset need a latitude and longitude")
        _ = self.zone

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)

    @property
    def zone(self) -> tzinfo | None:
        return None if self.timezone is None else parse_zone(self.timezone)

    def timetable(self) -> Schedule:
        plan = self.schedule
        duty_s = (plan.on_s, plan.off_s) if plan.on_s and plan.off_s else None
        return Schedule([parse_period(text) for text in plan.listen or ()], duty_s, self.zone, self.position)

    def with_flags(
        self,
        *,
        model: str | None = None,
        threshold: float | None = None,
        device: str | None = None,
        channel: int | None = None,
        out: Path | None = None,
        clips: ClipFormat | None = None,
        speech: SpeechMode | None = None,
        timezone: str | None = None,
        audit_share: float | None = None,
    ) -> "Config":
        def given(**values: Any) -> dict[str, Any]:
            return {key: value for key, value in values.items() if value is not None}

        storage = replace(self.storage, **given(clips=clips, speech=speech, audit_share=audit_share))
        if out:
            is_on_mount = storage.mount and out.resolve().is_relative_to(storage.mount)
            out, mount = (out.resolve(), storage.mount) if is_on_mount else (out, None)
            storage = replace(storage, out=str(out), mount=mount)
        microphone = replace(self.microphone, **given(device=device, channel=channel))
        flags = given(model=model, threshold=threshold, timezone=timezone)
        try:
            config = replace(self, microphone=microphone, storage=storage, **flags)
            _ = config.zone
        except ValueError as error:
            raise AruError(f"The {error}. Correct it and run again.") from error
        return config


def read_config(path: Path | None) -> Config:
    """No file means the defaults. A model file is looked for beside the config."""
    if path is None:
        return Config()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_CHARACTERS + 1)
        if len(text) > MAX_CONFIG_CHARACTERS:
            raise AruError(
                f"{path} has over {MAX_CONFIG_CHARACTERS:,} characters. Give the config's TOML file."
            )
        table = tomllib.loads(text)
        if isinstance(version := table.get("format_version"), int) and version > CONFIG_FORMAT:
            raise AruError(f"{path} has config format {version}. Upgrade aru to use it.")
        config = checked(table, Config)
    except OSError as error:
        raise AruError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise AruError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        remedy = "Write key = value, with text in straight quotes, decimals with a point, and / in paths."
        raise AruError(f"{path} is not TOML: {error}. {remedy}") from error
    except RecursionError as error:
        raise AruError(f"{path} has too many brackets inside one another. Close or remove them.") from error
    except ValueError as error:
        raise AruError(f"{path}: {error}. Correct it and run again.") from error
    if config.model not in SHIPPED_MODELS:
        config = replace(config, model=str(path.parent / _from_home(config.model)))
    if config.storage.out and not config.storage.mount:
        config = replace(config, storage=replace(config.storage, out=_from_home(config.storage.out)))
    return config


def _from_home(path: str) -> str:
    # Path.expanduser would raise for a file whose name merely starts with a tilde.
    return os.path.expanduser(path)  # noqa: PTH111


AnyStruct = TypeVar("AnyStruct", bound=Struct)


def checked(table: dict[str, Any], kind: type[AnyStruct]) -> AnyStruct:
    """The struct's fields are keys, or sections that hold keys."""
    types = {member.name: member.type for member in fields(kind)}
    homes = dict.fromkeys(types, "at the top, before any [section]")
    for name, section in _sections(kind).items():
        for member in fields(section):
            types[f"{name}.{member.name}"], homes[member.name] = member.type, f"under [{name}]"
    _check_keys(table, kind, homes)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise ValueError(_in_plain_words(str(error), types)) from error


def _sections(kind: type[Struct]) -> dict[str, type[Struct]]:
    return {member.name: member.type for member in fields(kind) if isinstance(member.type, type(Struct))}


def _check_keys(table: dict[str, Any], kind: type[Struct], homes: dict[str, str]) -> None:
    sections = _sections(kind)
    for key, value in table.items():
        if key not in kind.__struct_fields__:
            if key in homes:
                raise ValueError(f"the key '{key}' belongs {homes[key]}")
            near = difflib.get_close_matches(key.lower(), homes, 1)
            hint = f"the nearest is '{near[0]}'" if near else f"there are {', '.join(kind.__struct_fields__)}"
            raise ValueError(f"there is no key '{key}'; {hint}")
        if key in sections and isinstance(value, dict):
            _check_keys(value, sections[key], homes)


def _in_plain_words(message: str, types: dict[str, Any]) -> str:
    if not (match := re.fullmatch(r"(.*) - at `\$\.(.*)`", message, re.DOTALL)):
        return message
    cause, key = match[1].replace(" | null", "").replace("`", ""), match[2]
    if get_origin(types.get(key)) is Literal:
        *others, last = map(json.dumps, get_args(types[key]))
        return f"{key} must be {', '.join(others)} or {last}"
    if cause.startswith("Expected array"):
        return f'{key} must be a list, like ["05:00 to 09:00"]'
    if cause.startswith("Expected str matching"):
        return f"{key} holds a control character. Put text with a backslash in single quotes"
    return f"bad value for {key} ({cause})"
