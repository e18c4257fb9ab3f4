"""`aru species`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, echo

from aru.cli.messages import say, showing_notices
from aru.text import one_line


def command(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="Give an output folder of aru-detect, or a folder that holds several."),
    ],
    results: Annotated[
        list[Path],
        Argument(metavar="RESULTS", help="Give BirdNET-Analyzer's Raven or CSV tables, or folders of them."),
    ],
) -> None:
    """Give each species that BirdNET-Analyzer found its recorder, site and true time.

    Run BirdNET-Analyzer on the clips first. The joined table is written in the output folder.
    """
    # `aru --help` imports this module, and should not wait for these.
    from aru.errors import Notes
    from aru.survey.birdnet import read_predictions
    from aru.survey.folders import find_folders
    from aru.survey.species import join_species

    notes = Notes()
    with showing_notices():
        joined = join_species(find_folders([folder], notes), read_predictions(results, notes), notes)
    for note in notes.lines():
        say(note)
    for table, rows, species, clips in joined:
        echo(
            one_line(
                f"Rows joined: {rows:,}. Species: {species:,}. Clips with any: {clips:,}. Results: {table}"
            )
        )
