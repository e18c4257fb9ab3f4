"""The headline figures of a model, on the test split of the reference data.

python -m benchmarks.detection.figures DATA --model forest
"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from aru.errors import AruError
from aru.model.loading import load_model
from aru.resources import DEFAULT_MODEL
from tests.testbed.figures import (
    all_figures,
    figures_table,
    score_test_sets,
    trade_off_table,
)
from tests.testbed.worldwide import score_world_sets


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds the reference data.")],
    model: Annotated[str, typer.Option(help="A shipped model's name, or a model file.")] = DEFAULT_MODEL,
) -> None:
    try:
        detector = load_model(model)
        sets = score_test_sets(detector, data), score_world_sets(detector, data)
    except AruError as error:
        sys.exit(str(error))
    threshold = detector.file.threshold
    print(figures_table({detector.file.name: all_figures(*sets, threshold)}), end="\n\n")
    print(trade_off_table(*sets, threshold))


if __name__ == "__main__":
    typer.run(main)
