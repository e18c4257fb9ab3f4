"""An audit's estimates as text, as JSON and as a plot."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from aru.evaluation.printing import A_BIRD, figure_text
from aru.results.text import one_line
from aru.survey.audit.estimates import THRESHOLDS, Audit, Estimate, Estimates, threshold_for

_PANELS_ACROSS = 3
_MAX_SITES_DRAWN = 29


def audit_as_text(audit: Audit, wanted_recall: float) -> str:
    """The tables and the advice. The sites come first, so that the answer is what stays on the screen."""
    sections = [_table(name, estimates, audit) for name, estimates in _sites(audit).items()]
    sections.append(_table("All sites", audit.overall, audit))
    lines = ["\n".join(section) for section in sections]
    return "\n\n".join([*lines, "\n".join(advice(audit, wanted_recall))])


def audit_as_json(audit: Audit) -> str:
    def figures(estimate: Estimate) -> dict[str, float | None]:
        return {key: None if math.isnan(value) else value for key, value in estimate._asdict().items()}

    rows = [
        {
            **figures(audit.overall.by_threshold[threshold]),
            "sites": {site: figures(own.by_threshold[threshold]) for site, own in audit.by_site.items()},
        }
        for threshold in THRESHOLDS
    ]
    return json.dumps(rows, indent=2)


def advice(audit: Audit, wanted_recall: float) -> Iterator[str]:
    overall, wanted = audit.overall, f"a recall of {wanted_recall:g}"
    if unmarked := audit.drawn - overall.marks:
        yield f"Unmarked or unsure, and taken to be like the rest: {unmarked:,} of {audit.drawn:,} windows."
    more = "More marks are needed: draw more with --clips."
    lowest, in_use = overall.by_threshold[THRESHOLDS[0]], overall.by_threshold[audit.threshold]
    if math.isnan(lowest.recall):
        cause = (
            "they do not cover both kept and dropped audio"
            if overall.birds
            else f"none is of {_sought(audit)}"
        )
        yield f"These marks give no recall, since {cause}. {more}"
        if overall.birds:
            yield "Live sound has dropped audio to draw from only once the recorder has kept an audit clip."
        return
    yield f"At {audit.threshold:g}, the threshold in use, recall is {_recall(in_use)}."
    if enough := threshold_for(overall, wanted_recall):
        yield (
            f"For {wanted}, use --threshold {enough.threshold:g}. Recall is then {_recall(enough)}, "
            f"and {enough.audio_kept:.0%} of the audio is kept."
        )
        if enough.threshold != audit.threshold:
            yield "For cards, add that to your aru-detect command and run it again. Nothing is scored twice."
    elif lowest.recall_high < wanted_recall:
        yield f"No threshold from {lowest.threshold:g} up reaches {wanted}. Train a model on these marks."
    else:
        yield f"No threshold is yet sure to reach {wanted}. {more}"


def draw_audit(audit: Audit, path: Path) -> None:
    # Matplotlib is slow to import, and `aru --help` imports this module.
    from matplotlib.figure import Figure

    most_marked = sorted(_sites(audit).items(), key=lambda item: -item[1].marks)[:_MAX_SITES_DRAWN]
    panels = [("All sites", audit.overall), *sorted(most_marked)]
    across, down = min(len(panels), _PANELS_ACROSS), math.ceil(len(panels) / _PANELS_ACROSS)
    figure = Figure(figsize=(2.5 + 4 * across, 1 + 3.2 * down), layout="constrained")
    for number, (name, estimates) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number)
        thresholds, recalls, lows, highs, precisions, kept = zip(
            *estimates.by_threshold.values(), strict=True
        )
        axes.plot(thresholds, recalls, color="C0", label="Recall")
        axes.fill_between(thresholds, lows, highs, color="C0", alpha=0.2, linewidth=0, label="95% interval")
        axes.plot(thresholds, precisions, "--", color="C1", label="Precision")
        axes.plot(thresholds, kept, "-.", color="C2", label="Audio kept")
        axes.axvline(audit.threshold, color="grey", linestyle=":", label="Threshold in use")
        axes.set(xlabel="Threshold", xlim=(0, 1), ylim=(0, 1.02))
        axes.set_title(f"{one_line(name)[-40:]}, {estimates.marks:,} marks", parse_math=False)
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, format=path.suffix[1:].lower(), dpi=110)


def _sites(audit: Audit) -> dict[str, Estimates]:
    """The sites that get a table of their own. A single site's figures are the overall ones."""
    return {site or "No site": each for site, each in audit.by_site.items() if len(audit.by_site) > 1}


def _sought(audit: Audit) -> str:
    return one_line(audit.target) or A_BIRD


def _table(name: str, estimates: Estimates, audit: Audit) -> Iterator[str]:
    yield f"{one_line(name)}: {estimates.marks:,} marks, {estimates.birds:,} of them with {_sought(audit)}"
    yield "  Threshold  Recall  95% interval  Precision  Audio kept"
    for each in estimates.by_threshold.values():
        recall, precision, kept = map(figure_text, (each.recall, each.precision, each.audio_kept))
        remark = "  in use" * (each.threshold == audit.threshold)
        yield f"  {each.threshold:>9g}{recall:>8}{_interval(each):>14}{precision:>11}{kept:>12}{remark}"


def _interval(estimate: Estimate) -> str:
    """The interval of recall, rounded outwards."""
    low, high = math.floor(100 * estimate.recall_low), math.ceil(100 * estimate.recall_high)
    return f"{low / 100:.2f} to {high / 100:.2f}"


def _recall(estimate: Estimate) -> str:
    return f"{estimate.recall:.2f} ({_interval(estimate)})"
