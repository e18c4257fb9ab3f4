"""The eight front ends on bird detection, each before the small CNN (thesis 5.3).

python -m benchmarks.front_ends.comparison DATA RESULTS [--steps N] [--seeds N] [--only NAME]...
"""

from pathlib import Path
from statistics import fmean

import typer

from aru.audio.windows import HOP_S
from aru.model.operations import Operations
from aru.studies.front_ends.options import OF_THE_THESIS, FilterSpacing, FrontEndDesign, FrontEndName
from benchmarks.front_ends.trials import FIGURES, STEPS, Runs, figure_cells
from tests.testbed.figures import markdown


def main(
    data: Path, results: Path, steps: int = STEPS, seeds: int = 3, only: list[FrontEndName] | None = None
) -> None:
    runs, names = Runs(data, results, steps), only or list(OF_THE_THESIS)
    by_seed = [
        [runs.run(FrontEndDesign(name, FilterSpacing.MEL), seed) for name in names] for seed in range(seeds)
    ]
    rows = []
    for name, *files in zip(names, *by_seed, strict=True):
        front_end = fmean(file.settings["front_end_multiply_adds"] for file in files)
        network = Operations(*files[0].settings["network_operations"]).multiply_adds
        millions_per_s = (f"{per_hop / HOP_S / 1e6:.2f}" for per_hop in (front_end, network))
        minutes = fmean(file.settings["training_s"] for file in files) / 60
        rows.append([f"`{name}`", *figure_cells(files), *millions_per_s, f"{minutes:.1f}"])
    print(markdown(["Front end", *FIGURES, "Its M ops/s", "Network's M ops/s", "Minutes to train"], rows))


if __name__ == "__main__":
    typer.run(main)
