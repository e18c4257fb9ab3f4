"""`aru train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aru.cli.messages import say, showing_notices
from aru.cli.new_file import check_new, check_new_plot
from aru.errors import AruError
from aru.libraries import importing_extra
from aru.model.interface import Model
from aru.model.kinds import DEFAULT_KIND, KINDS, Kind, kind_named, kind_of
from aru.model.loading import load_model
from aru.resources import DEFAULT_MODEL
from aru.studies.front_ends.options import (
    FIXED,
    WITH_LEARNED_FILTERBANK,
    FilterSpacing,
    FrontEndDesign,
    FrontEndName,
)
from aru.training.plan import FINE_TUNING_HELD_OUT_SHARE, HELD_OUT_SHARE, Plan, Strategy

_MODEL, _TRAINING, _FRONT_END = "What to make", "How to train it", "For research on a CNN's front end"
KindName = StrEnum("KindName", [kind.name for kind in KINDS if not kind.is_study])  # type: ignore[misc]
_DEFAULT_KIND = KindName(DEFAULT_KIND)


def command(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH",
            help="Give folders of labelled recordings, tables of labels, or the marks that a report saved.",
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="Write the model to this new file, such as marsh.aru.",
            rich_help_panel=_MODEL,
        ),
    ],
    model: Annotated[
        KindName,
        Option(
            case_sensitive=False,
            metavar="|".join(KindName),
            help="Train this kind of model. A cnn is a neural network, "
            "and a protonet is an encoder for `aru enroll`.",
            rich_help_panel=_MODEL,
        ),
    ] = _DEFAULT_KIND,
    base: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Fine-tune cnn, cnn-micro or a CNN's model file, instead of starting from nothing.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    targets: Annotated[
        list[str] | None,
        Option(
            "--target",
            metavar="NAME",
            help="Keep only the species or sound with this label, and no other bird. Repeat it for several.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help="Train for this many steps, which for a forest are scenes and for a protonet are episodes.",
            show_default="2000 for a new CNN, 800 for a target, 400 for a site, 4000 for a forest "
            "and 1000 for a protonet",
            rich_help_panel=_TRAINING,
        ),
    ] = None,
    hold_out: Annotated[
        float | None,
        Option(
            min=0,
            max=0.9,
            metavar="X",
            help="Set aside this share of the recordings, to judge a CNN or forest on. "
            "Fine-tuning sets aside each such part in turn.",
            show_default=f"{HELD_OUT_SHARE}, or {FINE_TUNING_HELD_OUT_SHARE} to fine-tune",
            rich_help_panel=_TRAINING,
        ),
    ] = None,
    split: Annotated[
        str,
        Option(
            metavar="NAME",
            help="If the labels have a split column, use this part of them, or all.",
            rich_help_panel=_TRAINING,
        ),
    ] = "train",
    channel: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Train on this channel, counted from 1.",
            show_default="the one that was marked, or else the first with a signal",
            rich_help_panel=_TRAINING,
        ),
    ] = None,
    seed: Annotated[
        int,
        Option(
            min=0,
            max=2**31 - 1,
            metavar="N",
            help="Give the same number to make the same random choices.",
            rich_help_panel=_TRAINING,
        ),
    ] = 0,
    frontend: Annotated[
        FrontEndName,
        Option(
            case_sensitive=False,
            help="Choose the front end, which turns sound into what the CNN sees. "
            "Only contrast and pcen export to C.",
            rich_help_panel=_FRONT_END,
        ),
    ] = FrontEndName.CONTRAST,
    init: Annotated[
        FilterSpacing | None,
        Option(
            case_sensitive=False,
            help="Start the filters of td, leaf or eleaf with this spacing.",
            show_default=FrontEndDesign.start,
            rich_help_panel=_FRONT_END,
        ),
    ] = None,
    alternate: Annotated[
        bool,
        Option(
            "--alternate", help="Train the front end and the network in turns.", rich_help_panel=_FRONT_END
        ),
    ] = False,
    frontend_lr_factor: Annotated[
        float,
        Option(
            metavar="X",
            help="Multiply the front end's learning rate by this, up to 100.",
            rich_help_panel=_FRONT_END,
        ),
    ] = 1.0,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Draw the filters of td, leaf or eleaf, before and after, in this new PNG, SVG or PDF file.",
            rich_help_panel=_FRONT_END,
        ),
    ] = None,
) -> None:
    """Train a model on labelled recordings, or teach a CNN one species or a site's false alarms."""
    check_new(out)
    kind = kind_named(model)
    design = FrontEndDesign(frontend, init or FrontEndDesign.start, Strategy(alternate, frontend_lr_factor))
    start = _base_model(base or DEFAULT_MODEL, kind, design) if base or targets else None
    _check_design(design, kind, names_filters=bool(init or plot))
    if plot:
        check_new_plot(plot)
        if plot.resolve() == out.resolve():
            raise AruError("--plot and --out are the same file. Give the plot another name.")
    chosen = None if split.lower() == "all" else split
    if hold_out is None:
        hold_out = FINE_TUNING_HELD_OUT_SHARE if start else HELD_OUT_SHARE
    plan = Plan(
        out.stem,
        kind.name,
        paths,
        chosen,
        start,
        steps,
        hold_out,
        channel,
        seed,
        design.strategy,
        targets or (),
    )
    with importing_extra("train", "Training"), showing_notices():
        if start or design.name is FrontEndName.CONTRAST:
            file = kind.part("training").train(plan)
        else:
            from aru.studies.waveform_cnn.training import train

            file = train(plan, design)
    file.write(out)
    echo(file.card, nl=False)
    use = "aru enroll as --encoder" if kind.encoder else "aru-detect as --model"
    say(f"Wrote {out}. Give it to {use}.")
    if plot:
        from aru.studies.front_ends.movement import Movement

        Movement.from_arrays(file.arrays).draw(plot)
        say(f"Drew the filters in {plot}")


def _check_design(design: FrontEndDesign, kind: Kind, names_filters: bool) -> None:
    if not kind.has_front_end_options and (design != FrontEndDesign() or names_filters):
        raise AruError(
            f"A {kind.name} has its own front end. Give `--model cnn`, or leave out those options."
        )
    if names_filters and design.name not in WITH_LEARNED_FILTERBANK:
        raise AruError(f"{design.name} learns no filterbank. --init and --plot need td, leaf or eleaf.")
    if design.strategy != Strategy() and design.name in FIXED:
        raise AruError(
            f"{design.name} learns nothing. Leave out --alternate and --frontend-lr-factor, "
            "or give --frontend pcen."
        )
    if not 0 <= design.strategy.rate_factor <= 100:
        raise AruError(f"--frontend-lr-factor is {design.strategy.rate_factor:g}. Give 0 to 100, such as 10.")


def _base_model(base: str, kind: Kind, design: FrontEndDesign) -> Model:
    start = load_model(base)
    if design.name not in (FrontEndName.CONTRAST, FrontEndName.PCEN):
        raise AruError(f"A CNN with {design.name} can only be trained from nothing. Leave out --from.")
    if not kind.fine_tunes or kind_of(start.file) is not kind:
        raise AruError(
            "Only a CNN that exports to C can be fine-tuned. Give `--model cnn --from cnn`, or no --from."
        )
    if design.strategy != Strategy():
        raise AruError("In fine-tuning the front end does not learn. Leave out its options, or --from.")
    return start
