"""What a plan starts from: the sizes of cards and batteries as people type them, and each board's figures."""

import difflib
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from typing import NamedTuple

from aru.config import Config
from aru.errors import AruError
from aru.field.planning.trial import SiteTrial
from aru.model.model_file import any_of
from aru.text import one_line

_QUANTITY = re.compile(r"(\d{1,3}(?:[ ,.']\d{3})+|\d{1,15}(?:[.,]\d{1,9})?|\.\d{1,9}) ?([a-z]+)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[ ,.']\d{3})+")
_BETWEEN_QUANTITIES = re.compile(r"(?<=[a-z])(?: at |[ ,/@x]*)(?=[\d.])")
_BYTES = {
    f"{prefix}{ending}": base**power
    for power, prefix in enumerate("mgt", 2)
    for ending, base in (("", 1_000), ("b", 1_000), ("o", 1_000), ("ib", 1_024))
}
_WATT_HOURS = {"wh": 1, "kwh": 1_000}
_AMP_HOURS = {"mah": 0.001, "ah": 1}
# Nobody gives these units to three decimals, so the point in "20.000 mAh" marks thousands.
_SMALL_UNITS = ("mah", "m", "mb", "mo", "mib")
_CARD_ADVICE = "Give the size on its label, such as 128GB or 64GiB."
_BATTERY_ADVICE = (
    'Give the size on its label, such as 74Wh, 20000mAh or "12V 100Ah". '
    "An AudioMoth's three AA cells have the mAh of one."
)


class Battery(NamedTuple):
    """Of its energy and its charge, one is known."""

    energy_wh: float | None
    charge_ah: float | None
    volts: float | None


def parse_card_bytes(text: str) -> float:
    match _quantities(text, "--card", _CARD_ADVICE):
        case [(size, unit)] if unit in _BYTES:
            return float(size * _BYTES[unit])
    raise AruError(f"--card '{text}' is not a size in bytes. {_CARD_ADVICE}")


def parse_battery(text: str) -> Battery:
    quantities = _quantities(text, "--battery", _BATTERY_ADVICE)
    volts = [size for size, unit in quantities if unit in ("v", "volt", "volts")]
    energies_wh = [size * _WATT_HOURS[unit] for size, unit in quantities if unit in _WATT_HOURS]
    charges_ah = [size * _AMP_HOURS[unit] for size, unit in quantities if unit in _AMP_HOURS]
    if len(energies_wh + charges_ah) != 1 or len(volts) > 1 or len(quantities) != 1 + len(volts):
        raise AruError(f"--battery '{text}' is not one size of battery. {_BATTERY_ADVICE}")
    # Power banks and single cells are sold by the mAh. Batteries that are sold by the Ah have any voltage.
    if not volts and quantities[0][1] == "ah":
        raise AruError(f"--battery '{text}' lacks its voltage. Add it, as in \"12V {text}\".")
    return Battery(*(given[0] if given else None for given in (energies_wh, charges_ah, volts)))


def _quantities(text: str, option: str, advice: str) -> list[tuple[float, str]]:
    found = []
    for part in _BETWEEN_QUANTITIES.split(" ".join(text.lower().split())):
        if not (match := _QUANTITY.fullmatch(part)):
            raise AruError(f"{option} '{text}' is not a number with its unit. {advice}")
        number, unit = match.groups()
        if _THOUSANDS.fullmatch(number):
            if unit not in _SMALL_UNITS and re.fullmatch(r"\d+[.,]\d+", number):
                raise AruError(
                    f"In {option} '{text}', {number} may be thousands or decimals. "
                    "Write thousands with no separator, or give fewer decimals."
                )
            number = re.sub(r"\D", "", number)
        if not (size := float(number.replace(",", "."))):
            raise AruError(f"{option} '{text}' is nothing at all. {advice}")
        found.append((size, unit))
    return found


_DEFAULT_RATE_HZ = 48_000
# By the rates that the gate can take: mA recording, mA listening, and the share of the core for cnn-micro.
_AUDIOMOTH = {16_000: (9.0, 8.1, 0.07), 32_000: (10.0, 8.2, 0.09), 48_000: (10.5, 8.4, 0.09)}
_APP = "the AudioMoth Configuration App"
_GUESS = "a guess"
_CONFIG = "the config"
_TRIAL = "the trial"
# No figure but 0 is sensibly outside these, and within them no sum overflows.
_LEAST, _MOST = 1e-6, 1e9


class Assumption(NamedTuple):
    value: float
    meaning: str
    source: str
    may_be_zero: bool = False
    most: float = _MOST


Assumptions = Mapping[str, Assumption]


def assume(
    config: Config,
    trial: SiteTrial | None,
    battery: Battery | None,
    start: date,
    days: int,
    own: Sequence[str],
) -> Assumptions:
    """The user's `own`, as NAME=VALUE, come before the trial's, and those before the usual ones."""
    given = dict(_split(text) for text in own)
    rate_hz = config.microphone.rate_hz if config.microphone.rate_hz in _AUDIOMOTH else _DEFAULT_RATE_HZ
    if text := given.get("moth_rate_hz"):
        rate_hz = next((known_hz for known_hz in _AUDIOMOTH if text == str(known_hz)), 0)
    if not rate_hz:
        raise AruError(f"--assume moth_rate_hz is {text}. The gate takes only 16000, 32000 or 48000.")
    figures = {**_of_site(config, start, days), **_of_pi(config), **_of_audiomoth(rate_hz), **_OF_BATTERY}

    def take(name: str, value: float | None, source: str) -> None:
        if value is not None:
            figures[name] = figures[name]._replace(value=value, source=source)

    if trial:
        gates = "".join(f", {model} at {threshold:g}" for model, threshold in trial.gates)
        only = f", keeping only {one_line(any_of(trial.targets))}" * bool(trial.targets)
        take("kept_share", trial.kept_share, f"{_duration(trial.heard_s)} of {_TRIAL}{gates}{only}")
        take("clip_s", trial.clip_s, _TRIAL)
        take("pi_bytes_per_s", trial.microphone_bytes_per_s, f"{_TRIAL}'s microphone")
        take("pi_flac_share", trial.flac_share if config.storage.clips == "flac" else None, _TRIAL)
    take("battery_v", battery.volts if battery else None, "--battery")
    for name, text in given.items():
        if name not in figures:
            close = difflib.get_close_matches(name, figures, 1)
            remedy = f"Did you mean {close[0]}?" if close else "aru plan lists the names under its table."
            raise AruError(f"--assume knows no figure '{name}'. {remedy}")
        take(name, _number(name, text, figures[name]), "yours")
    return figures


def _of_site(config: Config, start: date, days: int) -> Assumptions:
    schedule = config.timetable()
    # A year holds every length of day.
    share_on = schedule.share_on(datetime.combine(start, time(), config.zone).timestamp(), min(days, 365))
    source = "no schedule" if schedule.is_constant else f"{_CONFIG}, over {days:,} days from {start}"
    return {
        "hours_a_day": Assumption(24 * share_on, "Listening", source, True, 24),
        "kept_share": Assumption(0.25, "Of the sound, kept by the gate", f"{_GUESS}; give a trial", True, 1),
        "clip_s": Assumption(10, "A clip's mean length", _GUESS),
    }


def _of_pi(config: Config) -> Assumptions:
    rate_hz, is_flac = config.microphone.rate_hz or _DEFAULT_RATE_HZ, config.storage.clips == "flac"
    flac = (
        (0.5, "two real cards gave 0.41 and 0.50") if is_flac else (1, f"{_CONFIG}, which asks for no FLAC")
    )
    return {
        "pi_bytes_per_s": Assumption(2 * rate_hz, "Of sound", f"{_GUESS}: 16-bit mono at {rate_hz} Hz"),
        "pi_flac_share": Assumption(flac[0], "A clip's size, against a WAV's", flac[1], most=1),
        "pi_audit_share": Assumption(
            config.storage.microphone_audit_share, "Of the rest, kept for an audit", _CONFIG, True, 1
        ),
        "pi_cluster_kb": Assumption(131, "The drive's unit of space", "usual for exFAT above 32 GB", True),
        "pi_w": Assumption(
            2.3,
            "Board, microphone and drive",
            f"Raspberry Pi's 1.8 for a Zero 2 W, and {_GUESS} of 0.5",
        ),
        "pi_gate_w": Assumption(0.1, "More while the model runs", _GUESS, True),
        "pi_converter_share": Assumption(0.85, "The 5 V converter's efficiency", _GUESS, most=1),
    }


def _of_audiomoth(rate_hz: int) -> Assumptions:
    record_ma, listen_ma, core_share = _AUDIOMOTH[rate_hz]
    return {
        "moth_rate_hz": Assumption(rate_hz, "16-bit mono", f"{_CONFIG} if the gate takes it, or else 48000"),
        "moth_record_ma": Assumption(record_ma, "Writing to the card", _APP),
        "moth_listen_ma": Assumption(listen_ma, "Listening, and not writing", _APP),
        "moth_sleep_ma": Assumption(0.1, "Asleep", _APP, True),
        "moth_waking_mas": Assumption(22.5, "mA x s to open each file of a duty cycle", _APP, True),
        "moth_core_share": Assumption(
            core_share, "Of the processor, for cnn-micro", "aru bench, emulated", True, 1
        ),
        "moth_core_ma": Assumption(8, "More for a processor that is always busy", _GUESS, True),
    }


_OF_BATTERY = {
    "battery_v": Assumption(3.7, "Between mAh and Wh", "a lithium-ion cell, by which power banks are rated"),
    "battery_usable_share": Assumption(0.8, "Of what its label says", f"{_GUESS}; less in the cold", most=1),
}


def _split(text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not value:
        raise AruError(f"--assume '{text}' is not NAME=VALUE. Write it as in --assume pi_w=1.5.")
    return name.lower().replace("-", "_"), value


def _number(name: str, text: str, usual: Assumption) -> float:
    digits = text.removesuffix("%") if name.endswith("_share") else text
    whole, comma, decimals = digits.partition(",")
    try:
        if comma and len(decimals) == 3 and whole != "0":
            raise ValueError("thousands or decimals")
        value = float(digits.replace(",", ".")) / (1 if digits == text else 100)
    except ValueError as error:
        raise AruError(f"--assume {name} is '{text}'. Give a plain number, as in {usual.value:g}.") from error
    if not (_LEAST <= value <= usual.most or (value == 0 and usual.may_be_zero)):
        least = "from 0" if usual.may_be_zero else "above 0 and"
        raise AruError(f"--assume {name} is {text}. Give a number {least} up to {usual.most:,.0f}.")
    return value


def _duration(seconds: float) -> str:
    return f"{seconds / 3_600:,.1f} h" if seconds >= 3_600 else f"{seconds:,.0f} s"
