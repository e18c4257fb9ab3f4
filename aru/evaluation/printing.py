"""A summary as text or as JSON."""

import json
import math
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from aru.evaluation.summary import Judgement, Summary
from aru.results.text import one_line

_LABELS_SHOWN = 20
_ROWS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "windows_flagged": "Share of windows flagged",
    "audio_kept": "Share of audio kept",
    "calls_kept": "Share of calls kept",
}


def as_text(summary: Summary, model: str, split: str) -> str:
    sections: list[Iterable[str]] = [[f"Model: {one_line(model)}. Split: {split}."]]
    if summary.windows:
        title = "Timed labels, judged by window"
        sections.append(_judgement(title, "windows", summary.windows, summary.wanted_recall))
    if summary.clips:
        title = "Clip labels, judged by each clip's highest window"
        sections.append(_judgement(title, "clips", summary.clips, summary.wanted_recall))
    if summary.false_alarms:
        sections.append(_false_alarms(summary))
    if any(summary.bird_labels):
        sections.append(_bird_labels(summary))
    return "\n\n".join("\n".join(lines) for lines in sections)


def as_json(summary: Summary, model: str, split: str) -> str:
    def without_nan(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: None if isinstance(value, float) and math.isnan(value) else value for key, value in fields
        }

    figures = asdict(summary, dict_factory=without_nan)
    return json.dumps({"model": model, "split": split, **figures}, indent=2, allow_nan=False)


def _judgement(title: str, unit: str, judgement: Judgement, wanted_recall: float) -> Iterator[str]:
    yield title
    yield _row("Recordings", str(judgement.recordings))
    yield _row("Minutes", f"{judgement.duration_s / 60:.1f}")
    yield _row(f"{unit.capitalize()} with a bird", str(judgement.bird))
    yield _row(f"{unit.capitalize()} without", str(judgement.no_bird))
    yield _row("AUC", _figure(judgement.auc))
    outcomes = {"as set": judgement.at_threshold}
    if judgement.for_wanted_recall:
        outcomes[f"for recall {wanted_recall:g}"] = judgement.for_wanted_recall
    yield ""
    yield _row("", *outcomes)
    yield _row("Threshold", *(f"{outcome.threshold:g}" for outcome in outcomes.values()))
    for field, name in _ROWS.items():
        if field != "calls_kept" or unit == "windows":
            yield _row(name, *(_figure(getattr(outcome, field)) for outcome in outcomes.values()))
    if not judgement.bird:
        yield f"  No {unit} have a bird, so only false alarms can be judged."
    elif not judgement.no_bird:
        yield f"  All {unit} have a bird, so there is no AUC and precision says nothing."


def _false_alarms(summary: Summary) -> Iterator[str]:
    yield f"False alarms at threshold {summary.threshold:g}"
    yield _row("Sound", "windows", "share flagged")
    for label, alarms in sorted(summary.false_alarms.items(), key=lambda item: -item[1].flagged):
        yield _row(one_line(label), str(alarms.windows), _figure(alarms.flagged))


def _bird_labels(summary: Summary) -> Iterator[str]:
    labels = [one_line(label) or "(blank)" for label in summary.bird_labels]
    more = f" and {len(labels) - _LABELS_SHOWN} more" if len(labels) > _LABELS_SHOWN else ""
    yield "Timed labels taken for birds"
    yield textwrap.indent(textwrap.fill(", ".join(labels[:_LABELS_SHOWN]) + more, 76), "  ")


def _row(name: str, first: str, second: str = "") -> str:
    return f"  {name:<26}{first:>9}{second:>18}".rstrip()


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"
