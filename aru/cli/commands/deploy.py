"""`aru deploy`."""

from pathlib import Path
from typing import Annotated

import typer

from aru.cli.messages import showing_notices
from aru.field.deploy.bundle import RELEASES, build_bundle
from aru.field.deploy.debs import DEFAULT_MIRROR
from aru.results.text import one_line


def command(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The recorders' TOML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("aru-bundle"),
    release: Annotated[
        str, typer.Option("--os", metavar="|".join(RELEASES), help="The release of Raspberry Pi OS.")
    ] = "trixie",
    mirror: Annotated[str, typer.Option(metavar="URL", help="A Debian mirror.")] = DEFAULT_MIRROR,
) -> None:
    """Make a bundle that turns a 64-bit Raspberry Pi OS into a recorder, with no network."""
    with showing_notices():
        build_bundle(config, out, release, mirror)
    size_mb = sum(path.stat().st_size for path in out.rglob("*")) / 1e6
    typer.echo(f"Made {one_line(str(out))} ({size_mb:.0f} MB) for 64-bit Raspberry Pi OS {release}.")
    typer.echo("Copy it to each board, and in that folder run: sudo sh install.sh")
