"""An audit's estimates as text, as JSON and as a plot."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from aru.evaluation.printing import A_BIRD, figure_text
from aru.survey.audit.estimates import THRESHOLDS, Audit, Estimate, Estimates, threshold_for
from aru.text import one_line, table

_PANELS_ACROSS = 3
_MAX_SITES_DRAWN = 29


def audit_as_text(audit: Audit, wanted_share: float) -> str:
    """The table, a line for each site, and the advice, which is what stays on the screen."""
    sites = [
        f"{one_line(name)}: {_marks(own, audit)}. At {audit.threshold:g}, "
        + (
            f"clips hold {_kept(in_use)}."
            if not math.isnan((in_use := own.by_threshold[audit.threshold]).birds_kept)
            else "these give no estimate."
        )
        for name, own in _sites(audit).items()
    ]
    return "\n\n".join(
        "\n".join(lines) for lines in ([*_table(audit)], sites, [*advice(audit, wanted_share)]) if lines
    )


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


def advice(audit: Audit, wanted_share: float) -> Iterator[str]:
    overall, wanted = audit.overall, f"a share of {wanted_share:g}"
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
        yield f"These marks give no estimate, since {cause}. {more}"
        if overall.birds:
            yield "Live sound has dropped audio to draw from only once the recorder has kept an audit clip."
        return
    yield (
        f"At {audit.threshold:g}, the threshold in use, clips hold {_kept(in_use)} "
        f"of the seconds with {_sought(audit)}."
    )
    if enough := threshold_for(overall, wanted_share):
        yield (
            f"For {wanted}, use --threshold {enough.threshold:g}. Clips then hold {_kept(enough)}, "
            f"and {enough.audio_kept:.0%} of the audio is kept."
        )
        if enough.threshold != audit.threshold:
            yield "For cards, add that to your aru-detect command and run it again. Nothing is scored twice."
    elif lowest.birds_kept_high < wanted_share:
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
        thresholds, _, _, _, precisions, kept, birds, lows, highs = zip(
            *estimates.by_threshold.values(), strict=True
        )
        axes.plot(thresholds, birds, color="C0", label="Share inside clips")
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
    return {site or "No site": own for site, own in audit.by_site.items() if len(audit.by_site) > 1}


def _sought(audit: Audit) -> str:
    return one_line(audit.target) or A_BIRD


def _marks(estimates: Estimates, audit: Audit) -> str:
    return f"{estimates.marks:,} marks, {estimates.birds:,} of them with {_sought(audit)}"


def _table(audit: Audit) -> Iterator[str]:
    yield f"All sites: {_marks(audit.overall, audit)}"
    rows = [("Threshold", "In clips", "95% interval", "Recall", "Precision", "Audio kept", "")]
    for row in audit.overall.by_threshold.values():
        birds, recall, precision, kept = map(
            figure_text, (row.birds_kept, row.recall, row.precision, row.audio_kept)
        )
        remark = "in use" * (row.threshold == audit.threshold)
        rows.append((f"{row.threshold:g}", birds, _interval(row), recall, precision, kept, remark))
    yield from table(rows, ">", indent=2)


def _interval(estimate: Estimate) -> str:
    """Rounded outwards."""
    low, high = math.floor(100 * estimate.birds_kept_low), math.ceil(100 * estimate.birds_kept_high)
    return f"{low / 100:.2f} to {high / 100:.2f}"


def _kept(estimate: Estimate) -> str:
    return f"{estimate.birds_kept:.2f} ({_interval(estimate)})"
