"""`aru deploy`."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from aru.cli.messages import showing_notices
from aru.errors import AruError
from aru.field.deploy.packages import DEFAULT_MIRROR, SYSTEMS, system_of
from aru.text import one_line

_DEFAULT_OUT = "aru-bundle"
_RESULT = "What to make"
_SOFTWARE = "The board's software"


def command(
    config: Annotated[
        Path,
        Option(metavar="FILE", help="Set the recorders up from this TOML file.", rich_help_panel=_RESULT),
    ],
    card: Annotated[
        Path | None,
        Option(
            metavar="BOOTFS",
            help="Prepare this boot partition of a freshly flashed card, which then installs aru itself.",
            rich_help_panel=_RESULT,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Make a bundle in this new folder, to install by hand or to give to --packages.",
            show_default=_DEFAULT_OUT,
            rich_help_panel=_RESULT,
        ),
    ] = None,
    packages: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Take the packages from this bundle, and download nothing.",
            rich_help_panel=_SOFTWARE,
        ),
    ] = None,
    release: Annotated[
        str,
        Option(
            "--os",
            metavar="|".join(SYSTEMS),
            help="Name the release of Raspberry Pi OS. Only trixie can install by itself.",
            rich_help_panel=_SOFTWARE,
        ),
    ] = "trixie",
    mirror: Annotated[
        str, Option(metavar="URL", help="Fetch Debian's packages from here.", rich_help_panel=_SOFTWARE)
    ] = DEFAULT_MIRROR,
) -> None:
    """Prepare a card that makes a Raspberry Pi a recorder, with no network or login.

    The card must hold Raspberry Pi OS Lite (64-bit). Without --card, it makes a bundle: a folder with an
    installer to run on the board.
    """
    # `aru --help` imports this module, and should not wait for these.
    from aru.field.deploy.bundle import build_bundle
    from aru.field.deploy.card import prepare_card

    if card and out:
        raise AruError("--card prepares a card, and --out makes a bundle. Give one of them.")
    if card:
        with showing_notices():
            prepare_card(config, card, system_of(release), mirror, packages)
        echo(f"Prepared {one_line(str(card))}. Eject it, put it in the board, and switch on.")
        echo("It installs aru, restarts and records. aru/status.txt on the card then says how it went.")
        return
    out = out or Path(_DEFAULT_OUT)
    with showing_notices():
        build_bundle(config, out, system_of(release), mirror, packages)
    size_mb = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
    echo(f"Made {one_line(str(out))} ({size_mb:.0f} MB) for 64-bit Raspberry Pi OS {release}.")
    echo("Give it to --packages, or copy it to each board and in that folder run: sudo sh install.sh")
