"""`aru doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from aru.errors import AruError
from aru.text import one_line

_MAX_LISTEN_S = 600
_CHECK = "What to check"
_OVERRIDES = "In place of the config's settings"


def command(
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Check the recorder that this TOML file sets up.", rich_help_panel=_CHECK
        ),
    ] = None,
    duration: Annotated[
        float, Option(metavar="SECONDS", help="Listen for this long.", rich_help_panel=_CHECK)
    ] = 3,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Use the microphone whose name holds this.", rich_help_panel=_OVERRIDES),
    ] = None,
    channel: Annotated[
        int | None,
        Option(metavar="N", help="Check only this channel, counted from 1.", rich_help_panel=_OVERRIDES),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Check this output folder.", rich_help_panel=_OVERRIDES)
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Time this model.", rich_help_panel=_OVERRIDES)
    ] = None,
) -> None:
    """Check the microphone, clock, storage and speed of a recorder.

    It keeps no audio. Each line starts with ok, warn or FAIL, and a FAIL makes the exit status 1.
    """
    # `aru --help` imports this module, and should not wait for these.
    from aru.config import read_config
    from aru.field.doctor import examine
    from aru.model.loading import load_model
    from aru.pipeline.loop import Detector

    if not 0 < duration <= _MAX_LISTEN_S:
        raise AruError(f"Cannot listen for {duration:g} s. Give --duration above 0, up to {_MAX_LISTEN_S}.")
    settings = read_config(config).with_flags(model=model, device=device, channel=channel, out=out)
    detector = Detector(load_model(settings.model), settings.threshold, settings.microphone.channel)
    has_failed = False
    for finding in examine(settings, detector, duration):
        echo(f"{finding.verdict:4}  {finding.topic:10}  {one_line(finding.text)}")
        has_failed |= finding.verdict == "FAIL"
    raise Exit(int(has_failed))
