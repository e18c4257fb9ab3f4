"""`aru activity`."""

import codecs
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from aru.cli.messages import say
from aru.errors import AruError
from aru.results.tables import with_bom_for_excel
from aru.results.views import line

_HEADER_START = b"site,recorder,start,heard_s,"


def command(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR", help="Give output folders of aru-detect, or folders that hold them."),
    ],
    by: Annotated[
        Literal["recording", "hour", "day"],
        Option(metavar="recording|hour|day", help="Write a row for each of these periods."),
    ] = "hour",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table to this CSV file, instead of printing it.")
    ] = None,
    with_unverified: Annotated[
        bool,
        Option("--with-unverified", help="Use a recorder's times even where its clock could not be checked."),
    ] = False,
) -> None:
    """Write a table of bird activity for each recorder, by recording, hour or day.

    Each row gives the seconds that were heard, that held birds, that were lost and that were muted as speech.
    """
    # `aru --help` imports this module, and should not wait for these.
    from aru.errors import Notes
    from aru.survey.activity_table import activity_rows, read_activity
    from aru.survey.folders import find_folders

    if out:
        _check_replaceable(out)
    notes = Notes()
    activity = read_activity(find_folders(folders, notes), notes, by)
    lines = list(map(line, activity_rows(activity, by, with_unverified, notes)))
    table = b"".join(lines)
    for note in notes.lines():
        say(note)
    if out:
        out.write_bytes(with_bom_for_excel(table))
        say(f"Wrote {len(lines) - 1:,} row{'s' * (len(lines) != 2)} to {out}.")
    else:
        sys.stdout.buffer.write(table)


def _check_replaceable(out: Path) -> None:
    if out.is_dir() or not out.parent.is_dir():
        raise AruError(f"Cannot write {out}. Give --out a file in a folder that exists.")
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if not file.read(100).removeprefix(codecs.BOM_UTF8).startswith(_HEADER_START):
                raise AruError(f"{out} exists, and is not a table of activity. Choose another --out.")
