"""The CNN's input: the spectrogram of each window of a stream, with a margin on either side."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from aru.audio.resampling import Resampling
from aru.audio.windows import HOP_SAMPLES, Floats, window_count
from aru.detectors.cnn import contrast
from aru.model import pcen
from aru.model.feature_settings import (
    FEATURE_SETTINGS,
    FIRST_CNN,
    RESAMPLING,
    FeatureSettings,
    check_feature_settings,
    resampling_of,
    spectrogram_settings,
)
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BAND_EDGE_BINS, Framing, SpectrumStream, band_power

# Large enough to spread the overhead of NumPy's calls, and small enough to fit in the processor's cache.
_HOPS_AT_ONCE = 4
FFT_SIZES = (256, 512)
# Files from before 0.3.0 do not record these.
_UNRECORDED = {RESAMPLING: "soxr", "taper": "hann", "pre_emphasis": 0.0}


@dataclass(frozen=True)
class Features:
    """What a network takes. Its model file records this, and scoring follows the file."""

    front_end: Literal["pcen", "contrast"]
    framing: Framing
    edges: tuple[int, ...]
    # The margins show the whole of a call that only reaches into the window. Beyond the stream they are zero.
    margin_frames: int
    resampling: Resampling

    @classmethod
    def of(cls, file: ModelFile) -> Self:
        recorded = {**_UNRECORDED, **file.settings.get(FEATURE_SETTINGS, FIRST_CNN)}
        frame, step, fft = (int(recorded[f"{name}_samples"]) for name in ("frame", "step", "fft"))
        framing = Framing(frame, step, fft, recorded["taper"], float(recorded["pre_emphasis"]))
        edges = tuple(map(int, recorded["band_edge_bins"]))
        features = cls(
            recorded["front_end"], framing, edges, int(recorded["margin_frames"]), resampling_of(file)
        )
        check_feature_settings(file, features.settings(), unrecorded=recorded)
        if framing.taper_shape not in ("hann", "sine"):
            raise ValueError("its frames have an unknown taper")
        if fft not in FFT_SIZES or not 0 < step <= frame <= fft:
            raise ValueError("its frames do not fit the transform")
        if HOP_SAMPLES % step or np.diff([-1, *edges, fft // 2 + 1]).min() <= 0:
            raise ValueError("its steps do not divide a hop, or its bands are out of order")
        return features

    def settings(self) -> FeatureSettings:
        is_pcen = self.front_end == "pcen"
        return {
            **spectrogram_settings(self.framing),
            RESAMPLING: self.resampling.value,
            "taper": self.framing.taper_shape,
            "pre_emphasis": self.framing.pre_emphasis,
            "band_edge_bins": list(self.edges),
            "margin_frames": self.margin_frames,
            "front_end": "pcen" if is_pcen else "contrast",
            **({"pcen_ceiling": pcen.CEILING} if is_pcen else contrast.SETTINGS),
        }

    @property
    def band_hz(self) -> tuple[float, float]:
        return self.edges[0] * self.framing.bin_hz, self.edges[-1] * self.framing.bin_hz

    @cached_property
    def edge_bins(self) -> NDArray[np.intp]:
        return np.array(self.edges, np.intp)

    @property
    def bands(self) -> int:
        return len(self.edges) - 1

    @property
    def channels(self) -> int:
        return 1 if self.front_end == "pcen" else contrast.CHANNELS

    @cached_property
    def hop_frames(self) -> int:
        return self.framing.frames_per_hop

    @cached_property
    def input_frames(self) -> int:
        return 2 * (self.hop_frames + self.margin_frames)


STANDARD_FEATURES = Features(
    "contrast", Framing(400, 200), tuple(BAND_EDGE_BINS.tolist()), 43, Resampling.SHORT
)
# Frames that do not overlap need only half the transform. There are forty bands, of 1 to 5 bins.
MICRO_FEATURES = Features(
    "contrast",
    Framing(250, 250, fft_samples=256, taper_shape="sine", pre_emphasis=0.95),
    tuple(np.cumsum([3, *np.repeat([1, 2, 3, 4, 5], [5, 9, 9, 10, 7])]).tolist()),
    27,
    Resampling.SHORT,
)
# The frames and bands of the thesis's front ends.
PCEN_FEATURES = replace(STANDARD_FEATURES, front_end="pcen", margin_frames=24)


class CnnInput:
    """Gives windows by (frame, band, channel). `arrays` hold whatever the front end has learned."""

    def __init__(self, features: Features, arrays: Mapping[str, Floats]) -> None:
        self._features = features
        self._spectra = SpectrumStream(features.framing, _HOPS_AT_ONCE)
        self._front_end = (
            pcen.Pcen(pcen.PcenParameters.from_arrays(arrays), features.hop_frames)
            if features.front_end == "pcen"
            else contrast.Contrast(features.hop_frames)
        )
        self._frames = self._zeros(features.margin_frames)
        self._windows = 0

    def push(self, samples: Floats) -> list[Floats]:
        self._append(self._spectra.push(samples))
        beyond_first = len(self._frames) - self._features.input_frames
        return [self._take_window() for _ in range(beyond_first // self._features.hop_frames + 1)]

    def finish(self) -> list[Floats]:
        self._append([self._spectra.finish()])
        self._frames = np.concatenate([self._frames, self._zeros(self._features.input_frames)])
        return [self._take_window() for _ in range(window_count(self._spectra.samples) - self._windows)]

    def _zeros(self, frames: int) -> Floats:
        return np.zeros((frames, self._features.bands, self._features.channels), np.float32)

    def _append(self, spectra: Iterable[Floats]) -> None:
        if bands := [band_power(power, self._features.edge_bins) for power in spectra]:
            frames = self._front_end.push(np.concatenate(bands))
            self._frames = np.concatenate([self._frames, np.atleast_3d(frames)])

    def _take_window(self) -> Floats:
        window = self._frames[: self._features.input_frames]
        self._frames = self._frames[self._features.hop_frames :]
        self._windows += 1
        return window
