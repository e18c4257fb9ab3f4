"""`aru export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from aru.cli.messages import say
from aru.config import SpeechMode
from aru.errors import AruError
from aru.export.folder import FPU_NOTICE, export
from aru.export.options import Codegen, ExportTarget
from aru.model.loading import load_model
from aru.resources import DEFAULT_MODEL


def command(
    out: Annotated[Path, Option(metavar="DIR", help="Write the code in this new or empty folder.")],
    model: Annotated[
        str, Option(metavar="NAME|FILE", help="Export one of the models below, or a model file.")
    ] = DEFAULT_MODEL,
    target: Annotated[
        ExportTarget,
        Option(
            metavar="|".join(ExportTarget),
            help="With c, write the library alone. cortex-m4 adds programs for that processor, "
            "and linux adds the program aru-gate.",
        ),
    ] = ExportTarget.C,
    sample_rate: Annotated[
        int, Option(metavar="HZ", help="Expect the recorder's sound at this rate.")
    ] = 32_000,
    rates: Annotated[
        list[str] | None,
        Option(
            metavar="HZ,HZ",
            help="Also take 24000, 44100 or 96000 Hz, besides 16000, 32000 and 48000. Each costs flash.",
        ),
    ] = None,
    speech: Annotated[
        SpeechMode,
        Option(
            metavar="mute|keep", help="With keep, mark no speech, so that a recorder stores what is said."
        ),
    ] = "mute",
    prefix: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Put this before every name, to link beside another export.",
            show_default="none",
        ),
    ] = "",
    codegen: Annotated[
        Codegen,
        Option(
            metavar="|".join(Codegen),
            help="Write a forest as a packed table, or as m2cgen's far larger code.",
        ),
    ] = Codegen.TABLE,
) -> None:
    """Write a detector as C code, for a recorder's firmware.

    The code is C99. It takes in sound, and says which stretches to keep.
    """
    file, others_hz = (
        load_model(model).file,
        [_rate_hz(rate) for rate in ",".join(rates or ()).split(",") if rate],
    )
    voice = export(
        file, target, sample_rate, out, codegen, other_rates_hz=others_hz, speech=speech, prefix=prefix
    )
    say(f"Wrote {out}. Run `make` there; its README.md says what that builds.")
    if voice:
        say(
            f"This model has no output for speech, so {voice.file.name} listens beside it, and adds its cost."
        )
    if target is not ExportTarget.LINUX:
        say(FPU_NOTICE)


def _rate_hz(text: str) -> int:
    """Rates are often given in kilohertz."""
    try:
        rate = float(text.lower().strip().removesuffix("hz").removesuffix("k"))
        return round(rate * 1_000 if rate < 1_000 else rate)
    except (OverflowError, ValueError):
        raise AruError(f"'{text}' is not a sample rate. Give --rates as in 24000,44100.") from None
