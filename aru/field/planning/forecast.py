"""What each recorder uses in a day and how long a card and a battery last, worked out and put into words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aru.batch.space import default_reserve_bytes
from aru.config import Config
from aru.errors import AruError
from aru.field.planning.assumptions import Assumptions, Battery
from aru.field.planning.trial import SiteTrial
from aru.survey.clock import HOUR_S
from aru.text import table

PI, AUDIOMOTH = "Raspberry Pi", "AudioMoth"


class Forecast(NamedTuple):
    device: str
    is_gated: bool
    bytes_a_day: float
    # From the battery, in `battery_unit`.
    drain_a_day: float
    battery_unit: str
    # None if no size was given, and infinite if nothing is stored.
    card_days: float | None
    battery_days: float | None
    # The sizes on the labels that would last the season.
    card_needed_bytes: float
    battery_needed: float


def forecasts(
    config: Config, assumptions: Assumptions, card_bytes: float | None, battery: Battery | None, days: int
) -> list[Forecast]:
    """For a Pi and then an AudioMoth, each without the gate and then with it."""
    figures = {name: assumption.value for name, assumption in assumptions.items()}
    if not figures["hours_a_day"]:
        raise AruError("The schedule never listens in those days. Check its periods, and --from.")
    volts, usable_share = figures["battery_v"], figures["battery_usable_share"]
    energy_wh = battery and (battery.energy_wh or (battery.charge_ah or 0) * volts)
    found = []
    # An AudioMoth's regulator burns off spare volts, so only charge counts. A Pi's converter uses them.
    for device, use, unit, capacity in (
        (PI, _pi_use, "Wh", energy_wh),
        (AUDIOMOTH, _audiomoth_use, "mAh", energy_wh and 1_000 * energy_wh / volts),
    ):
        for is_gated in False, True:
            bytes_a_day, drain_a_day = use(config, figures, is_gated)
            needed_bytes = bytes_a_day * days
            room_bytes = card_bytes and max(0, card_bytes - _reserve_bytes(config, device, card_bytes))
            found.append(
                Forecast(
                    device=device,
                    is_gated=is_gated,
                    bytes_a_day=bytes_a_day,
                    drain_a_day=drain_a_day,
                    battery_unit=unit,
                    card_days=room_bytes and (room_bytes / bytes_a_day if bytes_a_day else math.inf),
                    battery_days=capacity * usable_share / drain_a_day if capacity else None,
                    card_needed_bytes=needed_bytes + _reserve_bytes(config, device, needed_bytes),
                    battery_needed=drain_a_day * days / usable_share,
                )
            )
    return found


def _reserve_bytes(config: Config, device: str, card_bytes: float) -> float:
    if device != PI:
        return 0
    return 1e6 * config.storage.reserve_mb if config.storage.reserve_mb else default_reserve_bytes(card_bytes)


def _pi_use(config: Config, figures: dict[str, float], is_gated: bool) -> tuple[float, float]:
    """Bytes and Wh a day. The board stays on between periods."""
    hours, bytes_per_s = figures["hours_a_day"], figures["pi_bytes_per_s"] * figures["pi_flac_share"]
    if is_gated:
        # On average, half of each clip's last cluster is empty.
        bytes_per_s += 500 * figures["pi_cluster_kb"] / figures["clip_s"]
        kept_share = figures["kept_share"] + (1 - figures["kept_share"]) * figures["pi_audit_share"]
        bytes_per_s *= 0 if config.storage.clips == "none" else kept_share
    energy_wh = 24 * figures["pi_w"] + is_gated * hours * figures["pi_gate_w"]
    return hours * HOUR_S * bytes_per_s, energy_wh / figures["pi_converter_share"]


def _audiomoth_use(config: Config, figures: dict[str, float], is_gated: bool) -> tuple[float, float]:
    """Bytes and mAh a day. It keeps no audit, and skips sound within one file."""
    hours, written_share = figures["hours_a_day"], figures["kept_share"] if is_gated else 1
    awake_ma = (
        written_share * figures["moth_record_ma"]
        + (1 - written_share) * figures["moth_listen_ma"]
        + is_gated * figures["moth_core_share"] * figures["moth_core_ma"]
        + figures["moth_waking_mas"] / (config.schedule.on_s or math.inf)
    )
    size_bytes = hours * HOUR_S * 2 * figures["moth_rate_hz"] * written_share
    return size_bytes, hours * awake_ma + (24 - hours) * figures["moth_sleep_ma"]


# A smaller gain is within the uncertainty of the figures.
_NOTABLE_SHARE = 0.005


def plan_lines(forecasts: Sequence[Forecast], assumptions: Assumptions, days: int) -> Iterator[str]:
    rows = [
        ["", *(forecast.device for forecast in forecasts)],
        ["", *("with the gate" if forecast.is_gated else "keeping all" for forecast in forecasts)],
        ["Days of card", *(_days(forecast.card_days) for forecast in forecasts)],
        ["Days of battery", *(_days(forecast.battery_days) for forecast in forecasts)],
        ["Card, a day", *(_size(forecast.bytes_a_day) for forecast in forecasts)],
        [
            "Battery, a day",
            *(f"{_rounded(forecast.drain_a_day)} {forecast.battery_unit}" for forecast in forecasts),
        ],
        [f"Card for {days:,} days", *(_size(forecast.card_needed_bytes) for forecast in forecasts)],
        [
            f"Battery for {days:,} days",
            *(f"{_rounded(forecast.battery_needed)} {forecast.battery_unit}" for forecast in forecasts),
        ],
    ]
    yield from table([row for row in rows if any(row[1:])])
    yield ""
    for plain, gated in zip(forecasts[::2], forecasts[1::2], strict=True):
        yield _verdict(plain, gated)
    yield ""
    yield "No board was measured. To change any of these figures, give --assume NAME=VALUE."
    figures = [
        [
            name,
            f"{assumption.value:.0f}" if assumption.value >= 100 else f"{assumption.value:.3g}",
            f"{assumption.meaning} ({assumption.source})",
        ]
        for name, assumption in assumptions.items()
    ]
    yield from table(figures, "<><")


def trial_warnings(trial: SiteTrial, config: Config) -> Iterator[str]:
    if trial.untried_hours:
        yield (
            "Hours of the day in which the recorder will listen, and the trial did not: "
            f"{trial.untried_hours}. They are taken to be like the rest."
        )
    if config.threshold is not None and any(threshold != config.threshold for _, threshold in trial.gates):
        yield (
            f"The config's threshold of {config.threshold:g} is not the trial's, so the recorder will keep "
            "another share of the sound. Run the trial again with that threshold."
        )


def _verdict(plain: Forecast, gated: Forecast) -> str:
    storage = _change(gated.bytes_a_day / plain.bytes_a_day, "storage")
    power = _change(gated.drain_a_day / plain.drain_a_day, "power")
    verdict = f"{plain.device}: with the gate it takes {storage} and {power}."
    if gated.card_days is not None and gated.battery_days is not None:
        first = "card fills" if gated.card_days < gated.battery_days else "battery runs out"
        verdict += f" The {first} first."
    return verdict


def _change(ratio: float, what: str) -> str:
    if abs(ratio - 1) < _NOTABLE_SHARE:
        return f"the same {what}"
    return f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'} {what}"


def _days(days: float | None) -> str:
    return "" if days is None else "no limit" if math.isinf(days) else _rounded(days)


def _size(size_bytes: float) -> str:
    return f"{_rounded(size_bytes / 1e9)} GB" if size_bytes >= 1e9 else f"{_rounded(size_bytes / 1e6)} MB"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
