"""`aru evaluate`."""

from collections.abc import Sequence
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, echo

from aru.cli.display import with_progress
from aru.cli.messages import say, showing_notices
from aru.cli.new_file import check_new_plot
from aru.errors import AruError
from aru.evaluation.events import score_tasks, tasks_as_json, tasks_as_text
from aru.evaluation.marked import count_flagged, detected_in, separate_marks, summarise_marks
from aru.evaluation.plot import draw_curves
from aru.evaluation.printing import (
    A_BIRD,
    as_figures,
    as_text,
    comparison_as_text,
    marks_as_figures,
    marks_as_text,
)
from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.evaluation.summary import summarise
from aru.evaluation.targets import about_targets
from aru.labels.collection import read_labelled
from aru.labels.dcase import holds_tasks, read_predictions, read_tasks
from aru.labels.marks import Mark
from aru.labels.recording import LabelledRecording
from aru.model.loading import load_model
from aru.model.model_file import ANY_BIRD, any_of
from aru.pipeline.loop import Detector
from aru.resources import DEFAULT_MODEL
from aru.text import one_line

_EVERY_SPLIT = "all"
_CHOOSE_LABEL = "Give the target's as --label, or `--label bird` to count every bird."
_JUDGED, _TRUTH, _RESULTS = "What to judge", "What to judge it on", "What to show"


def command(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Give folders of labelled recordings, or tables of labels.")
    ],
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME|FILE",
            help="Judge one of the models below, or a model file. Repeat it to compare models.",
            show_default=DEFAULT_MODEL,
            rich_help_panel=_JUDGED,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Count a score of at least this, from 0 to 1, as a detection.",
            show_default="the model's own",
            rich_help_panel=_JUDGED,
        ),
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Judge this table from `aru fewshot`, instead of a model.",
            rich_help_panel=_JUDGED,
        ),
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(
            "--label",
            metavar="TEXT",
            help="Count only this label as the target, or give bird for every bird. Repeat it for several.",
            show_default="the model's own target",
            rich_help_panel=_TRUTH,
        ),
    ] = None,
    split: Annotated[
        str,
        Option(
            metavar="NAME",
            help="If the labels have a split column, use this part of them, or all.",
            rich_help_panel=_TRUTH,
        ),
    ] = "test",
    channel: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Score only this channel, counted from 1.",
            show_default="to score them all",
            rich_help_panel=_TRUTH,
        ),
    ] = None,
    recall: Annotated[
        float,
        Option(
            metavar="X",
            help="Find the threshold that catches this share of the birds.",
            rich_help_panel=_RESULTS,
        ),
    ] = 0.95,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Draw the precision-recall curve in this new PNG, SVG or PDF file.",
            rich_help_panel=_RESULTS,
        ),
    ] = None,
    json: Annotated[
        bool, Option("--json", help="Print JSON instead of text.", rich_help_panel=_RESULTS)
    ] = False,
) -> None:
    """Judge a model on labelled recordings, and choose its threshold.

    Recall is the share of the birds that the model catches. Precision is the share of its detections that
    are birds.
    """
    if predictions:
        if models not in (None, [DEFAULT_MODEL]) or labels or threshold is not None or plot:
            raise AruError(
                "Predictions are scored as they stand. Leave out --model, --label, --threshold and --plot."
            )
        if not predictions.is_file():
            raise AruError(f"There is no table {predictions}. Make one with `aru fewshot`.")
        scores = score_tasks(read_tasks(*paths), read_predictions(predictions))
        echo(tasks_as_json(scores) if json else tasks_as_text(scores))
        return
    if not 0 < recall <= 1:
        raise AruError(f"--recall is {recall:g}. Give a share above 0 and up to 1, such as 0.95.")
    if plot:
        check_new_plot(plot)
    detectors = _by_name(
        {model: Detector(load_model(model), threshold, channel) for model in models or [DEFAULT_MODEL]}
    )
    chosen = None if split.lower() == _EVERY_SPLIT else split
    with showing_notices():
        recordings, marks = separate_marks(paths, lambda others: _labelled(others, chosen))
        if not recordings:
            is_rescored = models or threshold is not None
            clips = list(filter(detected_in, _labelled(paths, chosen, True))) if is_rescored else []
            _show_marks(marks, clips, detectors, recall, json)
            return say("There is no precision-recall curve: marks give no recall.") if plot else None
        if marks:
            say(f"Marks of aru's own clips, left out as they would bias recall: {len(marks):,}.")
        targets = {name: tuple(labels or detector.model.file.targets) for name, detector in detectors.items()}
        truths = {
            own: about_targets(recordings, own, bool(labels), _CHOOSE_LABEL)
            for own in dict.fromkeys(targets.values())
        }
        scored = {name: (_score(e, truths[targets[name]]), e.threshold) for name, e in detectors.items()}

    summaries = {name: summarise(*own, recall) for name, own in scored.items()}
    split = split if any(recording.split for recording in recordings) else _EVERY_SPLIT
    if json:
        _echo_json([as_figures(summary, name, split) for name, summary in summaries.items()])
    elif len(summaries) > 1:
        echo(comparison_as_text(summaries, split))
    else:
        [(name, summary)] = summaries.items()
        echo(as_text(summary, name, split, _sought(targets[name])))
    if plot and draw_curves(scored, plot):
        say(f"Drew the precision-recall curve in {plot}")
    elif plot:
        say("There is no precision-recall curve: it needs labels with what is sought, and without.")


def _sought(targets: Sequence[str]) -> str:
    return A_BIRD if not targets or ANY_BIRD in targets else one_line(any_of(targets))


def _by_name(given: dict[str, Detector]) -> dict[str, Detector]:
    """Key the detectors by their models' own names, unless two share one."""
    named = {detector.model.file.name: detector for detector in given.values()}
    return named if len(named) == len(given) else given


def _score(detector: Detector, recordings: Sequence[LabelledRecording]) -> list[ScoredRecording]:
    progress = with_progress(recordings, "Scoring")
    return score_recordings(detector.model, progress, detector.channel)


def _show_marks(
    marks: list[Mark],
    clips: list[LabelledRecording],
    detectors: dict[str, Detector],
    recall: float,
    json: bool,
) -> None:
    """The marks give the precision. Any clips are also scored again, to show what each model would flag."""
    flagged = {
        name: count_flagged(
            _score(detector, about_targets(clips, detector.model.file.targets, False, _CHOOSE_LABEL)),
            detector.threshold,
        )
        for name, detector in detectors.items()
        if clips
    }
    if not json:
        sought = {_sought(detector.model.file.targets) for detector in detectors.values()}
        return echo(marks_as_text(marks, flagged, sought.pop() if len(sought) == 1 else "its target"))
    _echo_json(
        [
            as_figures(summarise_marks(marks, detector.threshold, recall), name, _EVERY_SPLIT)
            | marks_as_figures(marks, flagged.get(name))
            for name, detector in detectors.items()
        ]
    )


def _echo_json(by_model: list[dict[str, Any]]) -> None:
    echo(dumps(by_model if len(by_model) > 1 else by_model[0], indent=2, allow_nan=False))


def _labelled(paths: Sequence[Path], split: str | None, for_targets: bool = False) -> list[LabelledRecording]:
    try:
        return read_labelled(paths, split, for_targets)
    except AruError as error:
        if all(map(holds_tasks, paths)):
            raise AruError(
                "These are DCASE Task 5 tasks. Give their predictions as --predictions."
            ) from error
        raise
