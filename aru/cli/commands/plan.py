"""`aru plan`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aru.cli.messages import say
from aru.errors import AruError

_MAX_DAYS = 3_650
_YEARS = range(2000, 2200)
_RECORDER, _SEASON, _FIGURES = "The recorder", "The season", "Your own figures"


def command(
    trials: Annotated[
        list[Path] | None,
        Argument(metavar="DIR", help="Give the output folders of a trial at the site, to show what is kept."),
    ] = None,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Take the schedule and the form of the clips from this recorder config.",
            rich_help_panel=_RECORDER,
        ),
    ] = None,
    card: Annotated[
        str | None,
        Option(metavar="SIZE", help="Give the card's size, such as 128GB.", rich_help_panel=_RECORDER),
    ] = None,
    battery: Annotated[
        str | None,
        Option(
            metavar="SIZE",
            help="""Give the battery's size, such as 74Wh, 2500mAh or "12V 100Ah".""",
            rich_help_panel=_RECORDER,
        ),
    ] = None,
    days: Annotated[
        int, Option(metavar="N", help="Plan for a season of this many days.", rich_help_panel=_SEASON)
    ] = 90,
    start: Annotated[
        str | None,
        Option(
            "--from",
            metavar="DATE",
            help="Start the season on this day, such as 2027-04-01.",
            show_default="today",
            rich_help_panel=_SEASON,
        ),
    ] = None,
    own: Annotated[
        list[str] | None,
        Option(
            "--assume",
            metavar="NAME=VALUE",
            help="Replace a figure that the plan lists, as in pi_w=1.5. Repeat it for several.",
            rich_help_panel=_FIGURES,
        ),
    ] = None,
) -> None:
    """Work out how many days a card and a battery will last.

    It compares a Raspberry Pi and an AudioMoth, each keeping all sound and each with the gate, which keeps
    only the stretches with birds, or with its model's target. It lists every figure that it assumed.
    """
    # `aru --help` imports this module, and should not wait for these.
    from aru.config import read_config
    from aru.errors import Notes
    from aru.field.planning.assumptions import assume, parse_battery, parse_card_bytes
    from aru.field.planning.forecast import forecasts, plan_lines, trial_warnings
    from aru.field.planning.trial import read_trial

    if not 0 < days <= _MAX_DAYS:
        raise AruError(f"--days is {days}. Give 1 to {_MAX_DAYS:,}.")
    if stray := next((trial for trial in trials or () if str(trial).isalpha() and not trial.exists()), None):
        raise AruError(f'There is no folder {stray}. If it is part of a size, use quotes, as in "64 GiB".')
    card_bytes = None if card is None else parse_card_bytes(card)
    cells = None if battery is None else parse_battery(battery)
    first_day, settings, notes = _first_day(start), read_config(config), Notes()
    trial = read_trial(trials, settings, notes) if trials else None
    assumptions = assume(settings, trial, cells, first_day, days, own or [])
    for line in plan_lines(forecasts(settings, assumptions, card_bytes, cells, days), assumptions, days):
        echo(line)
    for note in *notes.lines(), *(trial_warnings(trial, settings) if trial else ()):
        say(note)


def _first_day(text: str | None) -> date:
    try:
        day = date.today() if text is None else date(*map(int, text.replace("/", "-").split("-")))
        if day.year not in _YEARS:
            raise ValueError("the year is far off")
    except (OverflowError, TypeError, ValueError) as error:
        raise AruError(f"--from '{text}' is not a date to plan for. Write it as in 2027-04-01.") from error
    return day
