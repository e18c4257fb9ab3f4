"""What every model's C shares: the constants of spectra and segments, and the marking of speech."""

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import HOP_S
from aru.export.c_source import GeneratedCode
from aru.model import spectrogram
from aru.model.spectrogram import Framing
from aru.pipeline.padding import PADDING_HOPS
from aru.pipeline.segments import MAX_SEGMENT_HOPS

# How many samples the resampler may make at once. More would save little time, and cost RAM.
_BATCHES = (50, 40, 20)

# The default, which a kind overrides if its model has a speech output.
MARKS_NO_SPEECH = GeneratedCode(macros={"HEARS_SPEECH": 0, "SPEECH_THRESHOLD": 1.0})


def spectra(framing: Framing, edge_bins: NDArray[np.intp] = spectrogram.BAND_EDGE_BINS) -> GeneratedCode:
    batches = [samples for samples in _BATCHES if framing.step_samples % samples == 0]
    if framing.frame_samples not in (framing.step_samples, 2 * framing.step_samples) or not batches:
        raise ValueError("its frames are not one or two steps long, of a multiple of 20 or 50 samples")
    size = framing.fft_samples
    # Each point's digits, backwards. They are in base 4, apart from one in base 2 if the points are 128.
    reversed_digits = np.arange(0, size // 2, 4, dtype=np.uint8).reshape(-1, 4, 4).T.ravel()
    return GeneratedCode(
        macros={
            "FRAME_SAMPLES": framing.frame_samples,
            "STEP_SAMPLES": framing.step_samples,
            "BATCH_SAMPLES": batches[0],
            "FFT_SAMPLES": size,
            "PRE_EMPHASIS": framing.pre_emphasis,
            "BANDS": len(edge_bins) - 1,
            "SILENT_POWER": spectrogram.SILENT_POWER,
            "LEAKAGE_SHARE": spectrogram.LEAKAGE_SHARE,
        },
        tables={
            "half_taper": framing.taper[: size // 2 + 1] / 2,
            "twiddles": unit_circle(-np.arange(3 * size // 4) / size),
            "reversed_digits": reversed_digits,
            "band_edge_bins": edge_bins.astype(np.uint16),
        },
    )


def segments(threshold: float) -> GeneratedCode:
    return GeneratedCode(
        macros={
            "THRESHOLD": float(threshold),
            "HOPS_PER_S": round(1 / HOP_S),
            "PADDING_HOPS": PADDING_HOPS,
            "MAX_SEGMENT_HOPS": MAX_SEGMENT_HOPS,
        }
    )


def unit_circle(turns: NDArray[np.floating]) -> NDArray[np.float32]:
    """A cosine and a sine for each angle, which is given in turns."""
    return np.exp(2j * np.pi * turns).astype(np.complex64).view(np.float32)


def marks_speech(threshold: float) -> GeneratedCode:
    return GeneratedCode(macros={"HEARS_SPEECH": 1, "SPEECH_THRESHOLD": float(threshold)})
