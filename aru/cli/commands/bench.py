"""`aru bench`."""

from contextlib import suppress
from typing import Annotated

from typer import Option, echo

from aru.cli.messages import say
from aru.cost.bench import bench_audio, emulated_cost, host_cost, model_to_measure, workload_of
from aru.cost.cortex_m4 import CORES, PACKAGES, missing_tools
from aru.cost.printing import as_json, as_text
from aru.errors import AruError
from aru.export.options import RunsOnlyInPython
from aru.export.resampling import rates_with
from aru.resources import SHIPPED_ENCODERS, SHIPPED_MODELS


def command(
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="Measure this model. Repeat it for several.",
            show_default="all that come with aru",
        ),
    ] = None,
    sample_rate: Annotated[int, Option(metavar="HZ", help="Measure on sound at this rate.")] = 32_000,
    core: Annotated[
        str, Option(metavar="NAME", help=f"Build for this processor: {', '.join(CORES)}.")
    ] = "cortex-m4",
    cflags: Annotated[
        str,
        Option(
            metavar="FLAGS",
            help="Give the compiler these too, as your own build does: --cflags='-Os -g'.",
            show_default=False,
        ),
    ] = "",
    json: Annotated[bool, Option("--json", help="Print JSON instead of text.")] = False,
) -> None:
    """Measure the time and memory that a detector needs.

    Each stage is measured on this computer, and on an emulated Cortex-M4, the processor of an AudioMoth.
    """
    rates_with(sample_rate)
    if (core := f"cortex-{core.lower().removeprefix('cortex-').replace('+', 'plus')}") not in CORES:
        raise AruError(f"aru cannot emulate a {core}. Give one of {', '.join(CORES)}.")
    models = [model_to_measure(name) for name in model or (*SHIPPED_MODELS, *SHIPPED_ENCODERS)]
    if missing := missing_tools():
        say(f"No Cortex-M4 figures without {', '.join(missing)}. On Debian: apt install {PACKAGES}")
    samples = bench_audio(sample_rate)
    costs_by_model = []
    for measured in models:
        if caveat := workload_of(measured).caveat:
            say(f"{measured.file.name} {caveat}")
        costs = [host_cost(measured, samples, sample_rate)]
        if not missing:
            with suppress(RunsOnlyInPython):
                costs.append(emulated_cost(measured, samples, sample_rate, core, cflags))
        costs_by_model.append(costs)
    echo(as_json([cost for costs in costs_by_model for cost in costs]) if json else as_text(costs_by_model))
