"""`aru evaluate`."""

from itertools import count
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import track
from typer import Argument, Option, echo

from aru.cli.messages import say, showing_notices
from aru.cli.new_file import check_new_plot
from aru.detectors.loading import DEFAULT_MODEL, load_model
from aru.errors import AruError
from aru.evaluation.event_printing import tasks_as_json, tasks_as_text
from aru.evaluation.events import score_tasks
from aru.evaluation.plot import draw_curves
from aru.evaluation.printing import as_json, as_text
from aru.evaluation.scored import score_recordings
from aru.evaluation.summary import summarise
from aru.labels.collection import read_labelled
from aru.labels.dcase import holds_tasks, read_predictions, read_tasks
from aru.labels.recording import Recording
from aru.pipeline.loop import Detector

_EVERY_SPLIT = "all"


def command(
    paths: Annotated[list[Path], Argument(help="Folders of labelled recordings, or label tables.")],
    model: Annotated[
        str, Option(metavar="NAME|FILE", help="A shipped model, or a model file.")
    ] = DEFAULT_MODEL,
    threshold: Annotated[
        float | None, Option(metavar="X", help="Flag scores from X up, in 0..1.", show_default="the model's")
    ] = None,
    split: Annotated[
        str, Option(metavar="NAME", help="Where labels have splits, the one to judge, or all.")
    ] = "test",
    recall: Annotated[float, Option(metavar="X", help="Find the threshold that gives this recall.")] = 0.95,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A new PNG, SVG or PDF for the curve.", show_default="precision-recall.png"
        ),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON instead of text.")] = False,
    channel: Annotated[int, Option(metavar="N", help="The channel to score, from 1.")] = 1,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Score this table against DCASE Task 5 tasks instead.")
    ] = None,
) -> None:
    """Judge a model on labelled recordings, and find the threshold for a wanted recall."""
    if predictions:
        if model != DEFAULT_MODEL or threshold is not None or plot:
            raise AruError("Predictions are scored as they stand. Leave out --model, --threshold and --plot.")
        if not predictions.is_file():
            raise AruError(f"There is no table {predictions}. Make one with `aru fewshot`.")
        scores = score_tasks(read_tasks(*paths), read_predictions(predictions))
        echo(tasks_as_json(scores) if json else tasks_as_text(scores))
        return
    if not 0 < recall <= 1:
        raise AruError(f"--recall is {recall:g}. Give a share above 0 and up to 1, such as 0.95.")
    plot = _new_plot(plot)
    detector = Detector(load_model(model), threshold, channel)
    console = Console(stderr=True)
    with showing_notices():
        recordings = _labelled(paths, None if split.lower() == _EVERY_SPLIT else split)
        progress = track(
            recordings, "Scoring", console=console, transient=True, disable=not console.is_terminal
        )
        scored = score_recordings(detector.model, progress, channel)

    summary = summarise(scored, detector.threshold, recall)
    name = detector.model.file.name
    split = split if any(recording.split for recording in recordings) else _EVERY_SPLIT
    echo(as_json(summary, name, split) if json else as_text(summary, name, split))
    if draw_curves(scored, detector.threshold, name, plot):
        say(f"Drew the precision-recall curve in {plot}")
    else:
        say("There is no precision-recall curve: it needs labels with a bird and without.")


def _new_plot(wanted: Path | None) -> Path:
    if wanted is None:
        paths = (Path(f"precision-recall{f'-{n}' if n > 1 else ''}.png") for n in count(1))
        return next(path for path in paths if not path.exists())
    check_new_plot(wanted)
    return wanted


def _labelled(paths: list[Path], split: str | None) -> list[Recording]:
    try:
        return read_labelled(paths, split)
    except AruError as error:
        if all(map(holds_tasks, paths)):
            raise AruError(
                "These are DCASE Task 5 tasks. Give their predictions as --predictions."
            ) from error
        raise
