"""`aru detect`, also installed as `aru-detect`."""

import os
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from aru.audio.source import Stopped, or_after
from aru.batch.earlier_runs import FolderMemory
from aru.batch.selections import SelectionFormat
from aru.cli.detecting import (
    DetectRequest,
    apply_deployments,
    detect_files,
    detect_microphone,
    detect_stream,
    stop_signals,
)
from aru.cli.live_output import never_blocking
from aru.cli.messages import showing_notices
from aru.config import DEFAULT_OUT, SpeechMode, read_config
from aru.errors import AruError
from aru.model.loading import load_model
from aru.pipeline.loop import Detector
from aru.resources import DEFAULT_MODEL
from aru.results.folder import OutputFolder

_STDIN = Path("-")
_INPUT, _SCORING, _OUTPUT, _PLACE = "What to listen to", "How to score it", "What to write", "Time and place"


def command(
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="PATH",
            help="Give recordings, folders of them, or - for a WAV on standard input.",
            # Typer's own check would let one unreadable file stop the rest.
            readable=False,
            rich_help_panel=_INPUT,
        ),
    ] = None,
    mic: Annotated[bool, Option("--mic", help="Listen to a microphone.", rich_help_panel=_INPUT)] = False,
    demo: Annotated[
        bool,
        Option("--demo", help="Try aru on a soundscape that is synthesised by code.", rich_help_panel=_INPUT),
    ] = False,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="Use the microphone whose name holds this text.", rich_help_panel=_INPUT),
    ] = None,
    duration: Annotated[
        float | None,
        Option(
            metavar="SECONDS", help="Stop listening to --mic or - after this long.", rich_help_panel=_INPUT
        ),
    ] = None,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Read a recorder's settings from this TOML file. Other options override it. "
            "With no other input, it means --mic.",
            rich_help_panel=_INPUT,
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="Score with one of the models below, or with a model file.",
            show_default=f"the folder's, or else {DEFAULT_MODEL}",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Keep sound that scores at least this, from 0 to 1. A lower threshold keeps more.",
            show_default="the folder's, or else the model's own",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    yes: Annotated[
        bool,
        Option(
            "--yes",
            help="Let a higher --threshold delete earlier clips without asking.",
            rich_help_panel=_SCORING,
        ),
    ] = False,
    channel: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Score only this channel, counted from 1. Clips still hold every channel.",
            show_default="to score them all",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Score this many files at once.",
            show_default="one for each processor core",
            rich_help_panel=_SCORING,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Put the clips and tables in this folder.",
            show_default=f"{DEFAULT_OUT}, in the current folder",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    clips: Annotated[
        Literal["wav", "flac"] | None,
        Option(
            metavar="wav|flac",
            case_sensitive=False,
            help="Write the clips in this format.",
            show_default="FLAC for compressed recordings, and otherwise WAV",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    no_clips: Annotated[
        bool, Option("--no-clips", help="Write the tables, but no audio.", rich_help_panel=_OUTPUT)
    ] = False,
    speech: Annotated[
        SpeechMode | None,
        Option(
            metavar="mute|keep",
            help="Write silence over people's speech, or keep it.",
            show_default="mute",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    formats: Annotated[
        list[SelectionFormat] | None,
        Option(
            "--format",
            metavar="raven|audacity",
            case_sensitive=False,
            help="Also write a table of each recording for this program. Repeat it for both.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    scores: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Also write the score of every 1 s window to this new CSV file.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    audit: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Also keep this share of the other sound, at random, to check later what was missed.",
            show_default="0.01 with --mic, and otherwise 0",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    timezone: Annotated[
        str | None,
        Option(
            metavar="ZONE",
            help="Use this zone, such as Europe/London or UTC+1, for times that name none.",
            rich_help_panel=_PLACE,
        ),
    ] = None,
    deployments: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Read from this table which recorder stood where and when. "
            "With no input, it corrects the results in --out.",
            rich_help_panel=_PLACE,
        ),
    ] = None,
) -> None:
    """Find the birds in recordings or live sound, and keep only those stretches.

    Each second of sound gets a score from 0 to 1. Stretches that reach the threshold are saved as clips, and
    listed in detections.csv. Your recordings are never changed.
    """
    paths, formats = paths or [], list(dict.fromkeys(formats or []))
    mic = mic or bool(config and not paths and not demo)
    if deployments and not (paths or mic or demo):
        with showing_notices():
            return apply_deployments(out or Path(DEFAULT_OUT), deployments)
    _check_choices(paths, mic, demo, device, duration)
    if audit is not None and not 0 <= audit <= 1:
        raise AruError(f"--audit {audit:g} is not a share. Give one from 0 to 1, such as 0.02 for 2%.")
    if audit and no_clips:
        raise AruError("--audit keeps clips to listen to. Use it without --no-clips.")
    if clips and no_clips:
        raise AruError("--clips chooses the format of the clips. Use it without --no-clips.")
    if mic and formats:
        raise AruError("--format writes a table for each recording. Use it with files, - or --demo.")
    if jobs is not None and jobs < 0:
        raise AruError(f"--jobs {jobs} is no number of processes. Give 1 or more, or 0 for every core.")
    settings = read_config(config).with_flags(
        model=model,
        threshold=threshold,
        device=device,
        channel=channel,
        out=out,
        clips="none" if no_clips else clips,
        speech=speech,
        timezone=timezone,
        audit_share=audit,
    )
    if config:
        # A config states all of a recorder's settings, so one that it leaves out is the default.
        loaded = load_model(settings.model)
    else:
        memory = FolderMemory(OutputFolder(settings.storage.folder))
        loaded = load_model(model := model or memory.model)
        threshold = memory.threshold_for(loaded.file) if threshold is None else threshold
        settings = settings.with_flags(model=model, threshold=threshold)
    detector = Detector(loaded, settings.threshold, settings.microphone.channel)
    request = DetectRequest(settings, detector, scores, formats, deployments)
    is_live = mic or _STDIN in paths
    with never_blocking() if is_live else nullcontext(), showing_notices(), stop_signals() as signals:
        stopped: Stopped = lambda: bool(signals)  # noqa: E731
        if duration:
            stopped = or_after(stopped, duration)
        if mic:
            status = detect_microphone(request, stopped, patient=bool(config) or not sys.stderr.isatty())
        elif demo or _STDIN in paths:
            status = detect_stream(request, stopped, demo)
        else:
            status = detect_files(request, paths, jobs or _cores(), signals, yes)
    raise Exit(status)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _check_choices(
    paths: list[Path], mic: bool, demo: bool, device: str | None, duration_s: float | None
) -> None:
    has_stdin, has_files = _STDIN in paths, any(path != _STDIN for path in paths)
    if mic + demo + has_stdin + has_files != 1:
        raise AruError("Give one kind of input: files and folders, - for standard input, --mic or --demo.")
    if device is not None and not mic:
        raise AruError("--device chooses a microphone. Use it with --mic.")
    if duration_s is not None and not (mic or has_stdin):
        raise AruError("--duration limits live sound. Use it with --mic or -.")
    if duration_s is not None and not duration_s > 0:
        raise AruError(f"--duration {duration_s:g} is no time at all. Give seconds above 0.")
