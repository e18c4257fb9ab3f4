"""`aru enroll`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aru.cli.messages import say, showing_notices
from aru.cli.new_file import check_new
from aru.errors import AruError

EncoderOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="From `aru train --model protonet`.", show_default="the shipped one"),
]
ChannelOption = Annotated[int, Option(min=1, metavar="N", help="The channel to listen to, from 1.")]


def command(
    audio: Annotated[Path, Argument(help="A recording, or a folder of clips with a subfolder per target.")],
    out: Annotated[Path, Option(metavar="FILE", help="The new model file, such as owl.aru.")],
    labels: Annotated[Path | None, Argument(help="The recording's Raven, Audacity or DCASE labels.")] = None,
    ignore: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A recording or folder of what to ignore, with no target; repeatable."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL", help="Enrol this label, and ignore the rest; repeatable.", show_default="all"
        ),
    ] = None,
    name: Annotated[
        str | None,
        Option(metavar="TEXT", help="For examples that have no label.", show_default="that of --out"),
    ] = None,
    encoder: EncoderOption = None,
    channel: ChannelOption = 1,
) -> None:
    """Make a detector from a few examples of each target, in seconds."""
    # Imported here, or `aru --help` would load onnxruntime.
    from aru.detectors.protonet import examples
    from aru.detectors.protonet.encoder import load_encoder
    from aru.detectors.protonet.enrolment import enrol, model_file

    check_new(out)
    if not audio.exists():
        raise AruError(f"There is no recording or folder {audio}. Check the path.")
    if audio.is_dir() == bool(labels):
        raise AruError("Give a recording and then its labels, or a folder of example clips alone.")
    network, name = load_encoder(encoder), name or out.stem
    with showing_notices():
        if labels:
            excerpts = examples.from_labels(audio, labels, name, target or [], channel, not ignore)
        else:
            excerpts = examples.from_clips(audio, name, target or [], channel)
        excerpts += examples.ignored(ignore or [], channel)
    file = model_file(out.stem, network, enrol(network, excerpts))
    file.write(out)
    echo(file.card, nl=False)
    say(f"Wrote {out}. Give it to aru-detect as --model.")
