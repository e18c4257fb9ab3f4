"""The loop as plain calls, for use from Python."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from numbers import Real
from os import PathLike
from pathlib import Path

import numpy as np

from aru.audio.files import open_file
from aru.audio.samples import MAX_RATE_HZ, MIN_RATE_HZ, Samples, check_channel
from aru.audio.source import Source
from aru.config import SpeechMode
from aru.errors import AruError
from aru.model.interface import Model
from aru.model.loading import load_model
from aru.pipeline.channels import CallFilter, ChannelStream
from aru.pipeline.loop import Detector
from aru.pipeline.scoring import Window
from aru.pipeline.segments import SegmentAudio, SegmentEnd

_BLOCK_S = 20


@dataclass(frozen=True, eq=False)
class Segment:
    """A stretch of audio that was kept, with its best score."""

    start_s: float
    end_s: float
    timestamp: datetime | None
    label: str
    score: float
    rate_hz: int
    # The source's own samples, as frames by channels, with zeros in place of speech.
    samples: Samples = field(repr=False)
    muted_s: float = 0
    # The channel that scored highest, counted from 1.
    channel: int = 1


def score(
    model: Model | str | PathLike[str], samples: Samples, rate_hz: int, *, channel: int | None = None
) -> list[Window]:
    """Score an array of sound, in windows of 1 s that start every 0.5 s.

    Args:
        model: A model from `load_model`, or the name or path of one, which is then loaded for this call.
        samples: Frames, or frames by channels, as int16, int32, or floats with full scale at 1.
        rate_hz: The number of frames in a second.
        channel: The one to score, counted from 1. With none, a window gets the best score of them all.

    Returns:
        The windows in order. The last may be short.

    Raises:
        AruError: If an argument is not as described here.
    """
    model = _loaded(model)
    if isinstance(samples, str | PathLike):
        raise AruError("score takes an array. For a file, use aru.segments, or read it with soundfile.read.")
    if isinstance(samples, tuple) and len(samples) == 2 and np.ndim(samples[0]) != np.ndim(samples[1]):
        raise AruError(
            "The samples are a pair, as a reader of files gives. Give the array, and then its rate."
        )
    block = np.asarray(samples)
    block = block[:, None] if block.ndim == 1 else block
    if block.ndim != 2 or block.shape[1] > max(len(block), 1):
        raise AruError(f"Cannot score an array of shape {block.shape}. Give frames, or frames by channels.")
    if block.dtype.kind != "f" and block.dtype not in (np.int16, np.int32):
        raise AruError(f"Cannot score {block.dtype} samples. Give int16, int32, or floats from -1 to 1.")
    if not (isinstance(rate_hz, Real) and MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ):
        raise AruError(f"Cannot score at {rate_hz!r} Hz. Give the array's sample rate, such as 48000.")
    calls = CallFilter(Detector(model, channel=channel).threshold)
    check_channel(channel or 1, block.shape[1], "The array")
    stream = ChannelStream(model, rate_hz, block.shape[1], channel)
    # Blocks of this length stay near the processor's cache, and bound the memory.
    frames = round(_BLOCK_S * rate_hz)
    results = [
        *(stream.push(block[at : at + frames]) for at in range(0, len(block), frames)),
        stream.finish(),
    ]
    return [calls.apply(window) for _, judged in results for window, _ in judged]


def segments(
    model: Model | str | PathLike[str],
    source: str | PathLike[str] | Source,
    *,
    threshold: float | None = None,
    channel: int | None = None,
    speech: SpeechMode = "mute",
) -> Iterator[Segment]:
    """Find the stretches of a recording that are worth keeping. Nothing is written.

    Args:
        model: A model from `load_model`, or the name or path of one.
        source: The path of one recording, or what `aru.audio.microphone.open_microphone` gives.
        threshold: The score, from 0 to 1, at which a window is kept. The default is the model's own.
        channel: The one to score, counted from 1. With none, all are scored. Segments hold them all.
        speech: "mute" puts zeros in place of people's speech, and "keep" leaves it.

    Returns:
        The segments, each as soon as it ends.

    Raises:
        AruError: If an argument is not as described here or, once iterating, if the source cannot be read.
    """
    detector = Detector(_loaded(model), threshold, channel)
    if not isinstance(source, str | PathLike | Source):
        raise AruError(
            f"The source is {type(source).__name__}. Give a file's path, or for an array use aru.score."
        )
    return _segments(detector, source, speech)


def _loaded(model: Model | str | PathLike[str]) -> Model:
    if isinstance(model, str | PathLike):
        return load_model(os.fspath(model))
    if not hasattr(model, "scorer"):
        raise AruError(f"The first argument is {type(model).__name__}. Give a model from aru.load_model().")
    return model


def _segments(
    detector: Detector, source: str | PathLike[str] | Source, speech: SpeechMode
) -> Iterator[Segment]:
    with nullcontext(source) if isinstance(source, Source) else open_file(Path(source)) as opened:
        rate_hz, pieces, muted_frames = opened.format.rate_hz, [], 0
        for event in detector.listen(opened, speech=speech):
            match event:
                case SegmentAudio(samples=samples, is_muted=is_muted):
                    pieces.append(samples)
                    muted_frames += len(samples) * is_muted
                case SegmentEnd(start_s, end_s, best, label=label, channel=best_channel):
                    time, audio = opened.time_at(start_s), np.concatenate(pieces)
                    label = label or detector.model.file.label
                    muted_s = muted_frames / rate_hz
                    yield Segment(start_s, end_s, time, label, best, rate_hz, audio, muted_s, best_channel)
                    pieces, muted_frames = [], 0
