"""`aru bench`."""

from typing import Annotated

from typer import Option, echo

from aru.cli.messages import say
from aru.cost.audio import bench_audio
from aru.cost.bench import cortex_m4_cost, host_cost
from aru.cost.cortex_m4 import PACKAGES, missing_tools
from aru.cost.printing import as_json, as_text
from aru.detectors.loading import SHIPPED_MODELS, load_model
from aru.detectors.model import Model
from aru.export.folder import EXPORTABLE_KINDS
from aru.export.resampling import check_rate


def command(
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="A model to measure; repeatable.", show_default="the shipped ones"),
    ] = None,
    sample_rate: Annotated[int, Option(metavar="HZ", help="The input's: 16000, 32000 or 48000.")] = 32_000,
    json: Annotated[bool, Option("--json", help="Print JSON instead of text.")] = False,
) -> None:
    """Measure what each stage of a detector costs, on this host and on an emulated Cortex-M4."""
    check_rate(sample_rate)
    models = [_load(name) for name in model or (*SHIPPED_MODELS, "protonet")]
    if missing := missing_tools():
        say(f"No Cortex-M4 figures without {', '.join(missing)}. On Debian: apt install {PACKAGES}")
    samples = bench_audio(sample_rate)
    costs_by_model = []
    for each in models:
        if "front_end" in each.file.settings:
            say(f"{each.file.name} is counted as a stream, but timed as it runs: in passes that overlap.")
        costs = [host_cost(each, samples, sample_rate)]
        if not missing and each.file.kind in EXPORTABLE_KINDS:
            costs.append(cortex_m4_cost(each, samples, sample_rate))
        costs_by_model.append(costs)
    echo(as_json([cost for costs in costs_by_model for cost in costs]) if json else as_text(costs_by_model))


def _load(name: str) -> Model:
    if name != "protonet":
        return load_model(name)
    from aru.cost.enrolled import typical_protonet

    return typical_protonet()
