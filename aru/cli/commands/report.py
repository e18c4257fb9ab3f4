"""`aru report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aru.cli.display import with_progress
from aru.cli.messages import say
from aru.errors import AruError
from aru.text import one_line


def command(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR", help="Give output folders of aru-detect, or folders that hold them."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write the report in this folder.",
            show_default="DIR/report, or for several folders aru-report in the current folder",
        ),
    ] = None,
    previews: Annotated[
        int, Option(min=0, metavar="N", help="Draw the spectrograms of this many clips in advance.")
    ] = 1_000,
) -> None:
    """Write a web page to look at, listen to and mark the results.

    The page opens in a browser, and needs no network.
    """
    # Jinja and Pillow are slow to import, and `aru --help` imports this module.
    from aru.errors import Notes
    from aru.report.previews import choose, delete_other_previews, make_previews
    from aru.report.season import read_season
    from aru.report.writing import prepare, write_page
    from aru.survey.folders import find_folders

    out = out or (folders[0] / "report" if len(folders) == 1 else Path("aru-report"))
    notes = Notes()
    season = read_season(find_folders(folders, notes), notes)
    chosen = choose(season.detections, previews)
    try:
        prepare(out)
        wanted = chosen + [window for window in season.drawn if window.clip]
        progress = with_progress(wanted, "Drawing")
        made = make_previews(progress, out, notes)
        page = write_page(season, made, out)
        delete_other_previews(made, out)
    except OSError as error:
        raise AruError(f"Cannot write to {out}: {error.strerror}. Choose another --out folder.") from error
    for line in notes.lines():
        say(line)
    if len(chosen) < (clips := sum(bool(detection.clip) for detection in season.detections)):
        say(
            f"Drew {len(chosen):,} of {clips:,} spectrograms. The page draws the rest once you show it the "
            f"folder, or give --previews {clips}."
        )
    echo(one_line(str(page)))
