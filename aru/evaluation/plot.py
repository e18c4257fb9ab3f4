"""Draw precision against recall."""

from collections.abc import Sequence
from pathlib import Path

from aru.evaluation.metrics import precision_recall_curve, precision_recall_f1
from aru.evaluation.scored import Scored
from aru.evaluation.trials import clip_trials, window_trials


def draw_curves(scored: Sequence[Scored], threshold: float, title: str, path: Path) -> bool:
    """Draw a curve for each kind of label that has both classes, and say whether there was one."""
    kinds = {"Windows (timed labels)": window_trials(scored), "Clips (highest window)": clip_trials(scored)}
    curves = {name: trials for name, trials in kinds.items() if trials.truth.any() and not trials.truth.all()}
    if not curves:
        return False
    # Matplotlib is slow to import, and `aru --help` imports this module.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    for name, trials in curves.items():
        precisions, recalls = precision_recall_curve(*trials)
        (line,) = axes.step([*recalls, 0], [*precisions, precisions[-1]], where="post", label=name)
        precision, recall, _ = precision_recall_f1(*trials, threshold)
        axes.plot(recall, precision, "o", color=line.get_color(), label=f"at threshold {threshold:g}")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    with path.open("xb") as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    return True
