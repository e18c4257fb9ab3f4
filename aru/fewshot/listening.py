"""A recording's band power, exactly as the loop would hear it."""

import math
from pathlib import Path

import numpy as np

from aru.audio.windows import RATE_HZ, Floats
from aru.errors import AruError
from aru.features.call_frames import FRAMES_PER_S, MIN_CALL_FRAMES, BandStream, FrameSpan, span_frames
from aru.labels.dcase import Span
from aru.pipeline.reading import blocks_at_model_rate

# Labels are often drawn a little past the end, and decoders differ in length.
_OVERRUN_S = 0.1


def read_bands(path: Path, channel: int = 1, enough_s: float = math.inf) -> Floats:
    """Reading stops a little after `enough_s`."""
    stream = BandStream()
    batches: list[Floats] = []
    for block in blocks_at_model_rate(path, channel):
        batches += stream.push(block)
        if stream.samples > (enough_s + 1) * RATE_HZ:
            break
    return np.concatenate([*batches, *stream.finish()])


def frames_within(span: Span, frames: int, table: Path) -> FrameSpan:
    """The frames of a labelled call, which must have a length and lie in its recording."""
    (start_s, end_s), duration_s = span, frames / FRAMES_PER_S
    if end_s <= start_s:
        raise AruError(f"{table}: the label at {start_s:g} s has no length. Draw it over the whole call.")
    if start_s >= duration_s or end_s > duration_s + _OVERRUN_S or frames < MIN_CALL_FRAMES:
        raise AruError(
            f"{table}: the label from {start_s:g} to {end_s:g} s lies outside the audio, which lasts "
            f"{duration_s:g} s. Correct it, or give the recording that it was made on."
        )
    first, end = span_frames(start_s, end_s)
    return min(first, frames - MIN_CALL_FRAMES), min(end, frames)
