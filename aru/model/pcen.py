"""Per-channel energy normalisation (thesis 5.2.3), made independent of gain.

    M[t] = (1 - smoothing) M[t - 1] + smoothing E[t]
    PCEN = (E / (M^alpha L^(1 - alpha)) + delta)^root - delta^root

L is the geometric mean of M over the bands. Without it, any alpha under 1 lets the recorder's gain through.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from aru.audio.windows import Floats

# Bounds the range that int8 has to cover.
CEILING = 8.0


@dataclass(frozen=True)
class PcenParameters:
    """The four parameters of PCEN, each with a value per band."""

    smoothing: Floats
    alpha: Floats
    delta: Floats
    root: Floats

    def arrays(self) -> dict[str, Floats]:
        return {f"pcen_{name}": values for name, values in asdict(self).items()}

    @staticmethod
    def from_arrays(arrays: Mapping[str, Floats]) -> "PcenParameters":
        return PcenParameters(*(arrays[f"pcen_{field.name}"] for field in fields(PcenParameters)))


class Pcen:
    def __init__(self, parameters: PcenParameters, batch_frames: int, starts_low: bool = True) -> None:
        """M starts at the first batch's mean, or low: at its geometric mean, which a call barely lifts."""
        self._starts_low = starts_low
        self._parameters = parameters
        self._decay = (1 - parameters.smoothing.astype(np.float64)) ** np.arange(1, batch_frames + 1)[:, None]
        self._intake = parameters.smoothing / self._decay
        self._rest = parameters.delta**parameters.root
        self._smoothed: np.ndarray | None = None

    def push(self, bands: Floats) -> Floats:
        """Normalise rows of band power, which are smoothed `batch_frames` at a time."""
        smoothed = np.empty_like(bands, np.float32)
        for start in range(0, len(bands), len(self._decay)):
            batch = slice(start, start + len(self._decay))
            smoothed[batch] = self._smooth(bands[batch])
        log_smoothed = np.log(smoothed)
        log_level = log_smoothed.sum(axis=1, keepdims=True) / bands.shape[1]
        gained = bands * np.exp(self._parameters.alpha * (log_level - log_smoothed) - log_level)
        compressed = np.exp(self._parameters.root * np.log(gained + self._parameters.delta)) - self._rest
        normalised: Floats = np.minimum(compressed, CEILING)
        return normalised

    def _smooth(self, bands: Floats) -> np.ndarray:
        count = len(bands)
        start = self._smoothed
        if start is None:
            start = np.exp(np.log(bands).mean(axis=0)) if self._starts_low else bands.mean(axis=0)
        # The recursion in closed form, which spares a Python loop over the frames.
        smoothed: np.ndarray = self._decay[:count] * (start + np.cumsum(bands * self._intake[:count], axis=0))
        self._smoothed = smoothed[-1]
        return smoothed
