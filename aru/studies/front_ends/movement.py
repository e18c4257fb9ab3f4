"""How far training moved each filter of a learned bank (thesis 5.4.2)."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import rel_entr

from aru.audio.windows import RATE_HZ, Floats
from aru.evaluation.metrics import Doubles


@dataclass(frozen=True)
class Movement:
    """Power responses, as (filter, frequency), at even steps from 0 Hz to half the rate."""

    before: Floats
    after: Floats

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"responses_before": self.before, "responses_after": self.after}

    @staticmethod
    def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> "Movement":
        return Movement(arrays["responses_before"], arrays["responses_after"])

    def distances(self) -> Doubles:
        """Jensen-Shannon (equation 5.29): 0 for a filter that stayed, 1 for one with nothing in common."""
        shares = np.array([self.before, self.after], np.float64)
        shares /= shares.sum(axis=2, keepdims=True)
        divergences_bits = rel_entr(shares, shares.mean(axis=0)).sum(axis=2).mean(axis=0) / np.log(2)
        # Rounding can put that of two near-equal responses just under zero.
        return np.asarray(np.sqrt(np.maximum(divergences_bits, 0)))

    def as_text(self) -> str:
        rows = zip(*map(_peaks_hz, (self.before, self.after)), self.distances(), strict=True)
        lines = [
            f"Filters moved by a mean Jensen-Shannon distance of {self.distances().mean():.3f}.",
            "  Start Hz  Peak Hz  Distance",
            *(f"  {before:8.0f} {after:8.0f} {distance:9.3f}" for before, after, distance in rows),
        ]
        return "\n".join(lines)

    def draw(self, path: Path) -> None:
        figure = Figure(figsize=(11, 4), layout="constrained")
        before, after, distances = figure.subplots(1, 3, sharey=True)
        draw_responses(before, self.before, "Before training")
        draw_responses(after, self.after, "After training")
        distances.barh(np.arange(len(self.after)), self.distances())
        distances.set(xlim=(0, 1), xlabel="Jensen-Shannon distance", title="From the start")
        figure.savefig(path, dpi=150)


def draw_responses(axes: Axes, responses: Floats, title: str) -> None:
    """Each filter is a row, as dark as the share of its peak that it passes."""
    extent = (0, RATE_HZ / 2000, -0.5, len(responses) - 0.5)
    shares = responses / responses.max(axis=1, keepdims=True)
    axes.imshow(shares, "Greys", origin="lower", aspect="auto", interpolation="none", extent=extent)
    axes.set(title=title, xlabel="kHz", ylabel="Filter")
    axes.label_outer()


def _peaks_hz(responses: Floats) -> Doubles:
    return np.asarray(responses.argmax(axis=1) / (responses.shape[1] - 1) * RATE_HZ / 2)
