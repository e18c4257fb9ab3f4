"""eLEAF from each start, under each training strategy (thesis 5.4 and 6.1). Draws RESULTS/filterbanks.png.

python -m benchmarks.front_ends.filterbank_starts DATA RESULTS [--steps N] [--seeds N]
"""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

from aru.studies.front_ends.movement import Movement, draw_responses
from aru.studies.front_ends.options import FilterSpacing, FrontEndDesign, FrontEndName
from aru.training.plan import Strategy
from benchmarks.front_ends.trials import FIGURES, STEPS, Runs, figure_cells
from benchmarks.runs import mean_and_spread
from tests.testbed.figures import markdown

STRATEGIES = {
    "joint": Strategy(),
    "alternating": Strategy(alternates=True),
    "10x rate": Strategy(rate_factor=10),
    "both": Strategy(alternates=True, rate_factor=10),
}


def draw(movements: dict[tuple[FilterSpacing, str], Movement], path: Path) -> None:
    figure = Figure(figsize=(15, 9), layout="constrained")
    for start, (before, *afters, distances) in zip(
        FilterSpacing, figure.subplots(4, 6, sharey=True), strict=True
    ):
        draw_responses(before, movements[start, "joint"].before, f"{start}: start")
        for name, after in zip(STRATEGIES, afters, strict=True):
            draw_responses(after, movements[start, name].after, name)
        moved = np.column_stack([movements[start, name].distances() for name in STRATEGIES])
        image = distances.imshow(moved, "Blues", vmin=0, vmax=1, origin="lower", aspect="auto")
        distances.set_xticks(range(len(STRATEGIES)), list(STRATEGIES), fontsize=7)
        figure.colorbar(image, label="Jensen-Shannon distance")
    figure.savefig(path, dpi=90)


def main(data: Path, results: Path, steps: int = STEPS, seeds: int = 1) -> None:
    runs = Runs(data, results, steps)
    designs = {
        (start, name): FrontEndDesign(FrontEndName.ELEAF, start, STRATEGIES[name])
        for start in FilterSpacing
        for name in STRATEGIES
    }
    by_seed = [[runs.run(design, seed) for design in designs.values()] for seed in range(seeds)]
    rows, first_movements = [], {}
    for key, *files in zip(designs, *by_seed, strict=True):
        movements = [Movement.from_arrays(file.arrays) for file in files]
        first_movements[key] = movements[0]
        rows.append(
            [*key, *figure_cells(files), mean_and_spread([each.distances().mean() for each in movements])]
        )
    print(markdown(["Start", "Strategy", *FIGURES, "Mean distance"], rows))
    draw(first_movements, results / "filterbanks.png")


if __name__ == "__main__":
    typer.run(main)
