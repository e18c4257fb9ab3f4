"""A summary as text or as JSON."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from aru.evaluation.marked import FlagCounts, verdicts_by_label
from aru.evaluation.summary import Performance, Summary
from aru.labels.marks import Mark
from aru.text import one_line, table

_LABELS_SHOWN = 20
_ROWS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "windows_flagged": "Share of windows flagged",
    "audio_kept": "Share of audio kept",
    "calls_kept": "Share of calls kept",
}
A_BIRD = "a bird"
_TITLES = {
    "windows": "Timed labels, judged by window",
    "clips": "Clip labels, judged by each clip's highest window",
}


def as_text(summary: Summary, model: str, split: str, sought: str = A_BIRD) -> str:
    sections: list[Iterable[str]] = [[f"Model: {one_line(model)}. Split: {split}."]]
    for unit, title in _TITLES.items():
        if performance := getattr(summary, unit):
            sections.append(_performance(title, unit, performance, summary.wanted_recall, sought))
    if summary.false_alarms:
        sections.append(_false_alarms(summary))
    if any(summary.bird_labels):
        sections.append(_bird_labels(summary, "birds" if sought == A_BIRD else sought))
    return _joined(sections)


def comparison_as_text(summaries: Mapping[str, Summary], split: str) -> str:
    """Several summaries side by side, with a column for each model."""
    sections: list[Iterable[str]] = [[f"Models: {', '.join(map(one_line, summaries))}. Split: {split}."]]
    for unit, title in _TITLES.items():
        if performances := {
            name: own for name, summary in summaries.items() if (own := getattr(summary, unit))
        }:
            wanted_recall = next(iter(summaries.values())).wanted_recall
            sections.append([title, *_columns(_compared(unit, performances, wanted_recall))])
    alarms = [summary.false_alarms for summary in summaries.values()]
    worst = {
        sound: max(model[sound].flagged for model in alarms if sound in model)
        for own in alarms
        for sound in own
    }
    if sounds := sorted(worst, key=lambda sound: -worst[sound]):
        rows = [
            [sound, *(figure_text(model[sound].flagged) if sound in model else "-" for model in alarms)]
            for sound in sounds
        ]
        title = "False alarms: the share of windows flagged, at each model's threshold"
        sections.append([title, *_columns([["Sound", *summaries], *rows])])
    return _joined(sections)


def marks_as_text(marks: Sequence[Mark], flagged: Mapping[str, FlagCounts], sought: str) -> str:
    sections: list[Iterable[str]] = []
    if verdicts := verdicts_by_label(marks):
        rows = [
            [label, str(e.right), str(e.wrong), figure_text(e.precision)] for label, e in verdicts.items()
        ]
        sections.append(
            ["Marked detections", *_columns([["Detected", "Right", "Wrong", "Precision"], *rows])]
        )
    if flagged:
        rows = [
            [name, f"{e.threshold:g}", f"{e.bird_flagged} of {e.bird}", f"{e.no_bird_flagged} of {e.no_bird}"]
            for name, e in flagged.items()
        ]
        header = ["Model", "Threshold", f"With {sought}", "Without"]
        sections.append(["Marked clips that are flagged when scored again", *_columns([header, *rows])])
    caveat = "These clips were chosen by their scores, so their marks alone cannot say how many were missed."
    return _joined([*sections, [caveat, "To find out, use `aru audit`."]])


def as_figures(summary: Summary, model: str, split: str) -> dict[str, Any]:
    """A summary ready for JSON, with None in place of NaN."""

    def without_nan(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: None if isinstance(value, float) and math.isnan(value) else value for key, value in fields
        }

    return {"model": model, "split": split, **asdict(summary, dict_factory=without_nan)}


def marks_as_figures(marks: Sequence[Mark], flagged: FlagCounts | None) -> dict[str, Any]:
    verdicts = {
        label: {**asdict(e), "precision": e.precision} for label, e in verdicts_by_label(marks).items()
    }
    return {"marks": verdicts, "marked_clips": asdict(flagged) if flagged else None}


def _compared(
    unit: str, performances: Mapping[str, Performance], wanted_recall: float
) -> Iterator[list[str]]:
    own = performances.values()
    yield ["", *performances]
    yield [f"{unit.capitalize()} to find", *(str(performance.bird) for performance in own)]
    yield [f"{unit.capitalize()} to pass over", *(str(performance.no_bird) for performance in own)]
    yield ["AUC", *(figure_text(performance.auc) for performance in own)]
    for title, outcomes in (
        ("Threshold as set", [performance.at_threshold for performance in own]),
        (f"Threshold for recall {wanted_recall:g}", [performance.for_wanted_recall for performance in own]),
    ):
        if any(outcomes):
            yield [title, *(f"{outcome.threshold:g}" if outcome else "-" for outcome in outcomes)]
            for field, name in _ROWS.items():
                if field != "calls_kept" or unit == "windows":
                    yield [
                        f"  {name}",
                        *(figure_text(getattr(outcome, field, math.nan)) for outcome in outcomes),
                    ]


def _columns(rows: Iterable[Sequence[object]]) -> list[str]:
    return table(rows, indent=2)


def _joined(sections: Iterable[Iterable[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections)


def _performance(
    title: str, unit: str, performance: Performance, wanted_recall: float, sought: str
) -> Iterator[str]:
    yield title
    outcomes = {"as set": performance.at_threshold}
    if performance.for_wanted_recall:
        outcomes[f"for recall {wanted_recall:g}"] = performance.for_wanted_recall
    rows: list[Sequence[object]] = [
        ("Recordings", performance.recordings),
        ("Minutes", f"{performance.duration_s / 60:.1f}"),
        (f"{unit.capitalize()} with {sought}", performance.bird),
        (f"{unit.capitalize()} without", performance.no_bird),
        ("AUC", figure_text(performance.auc)),
        (),
        ("", *outcomes),
        ("Threshold", *(f"{outcome.threshold:g}" for outcome in outcomes.values())),
    ]
    rows += (
        (name, *(figure_text(getattr(outcome, field)) for outcome in outcomes.values()))
        for field, name in _ROWS.items()
        if field != "calls_kept" or unit == "windows"
    )
    yield from _columns(rows)
    if not performance.bird:
        yield f"  No {unit} have {sought}, so only false alarms can be judged."
    elif not performance.no_bird:
        yield f"  All {unit} have {sought}, so there is no AUC and precision says nothing."


def _false_alarms(summary: Summary) -> Iterator[str]:
    yield f"False alarms at threshold {summary.threshold:g}"
    worst_first = sorted(summary.false_alarms.items(), key=lambda item: -item[1].flagged)
    rows = ((label, alarms.windows, figure_text(alarms.flagged)) for label, alarms in worst_first)
    yield from _columns([("Sound", "windows", "share flagged"), *rows])


def _bird_labels(summary: Summary, sought: str) -> Iterator[str]:
    labels = [one_line(label) or "(blank)" for label in summary.bird_labels]
    more = f" and {len(labels) - _LABELS_SHOWN} more" if len(labels) > _LABELS_SHOWN else ""
    yield f"Timed labels taken for {sought}"
    yield textwrap.indent(textwrap.fill(", ".join(labels[:_LABELS_SHOWN]) + more, 76), "  ")


def figure_text(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"
