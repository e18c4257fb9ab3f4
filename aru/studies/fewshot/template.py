"""Template matching: normalised cross-correlation of each shot with the log spectrogram, in their band."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FrameSpan
from aru.studies.fewshot.postprocessing import FrameVerdicts

# A template takes in this much either side, so that it also matches the call's edges.
_MARGIN_FRAMES = 3
# Of the shots' median correlation with one another. Tuned on tasks made from training recordings.
THRESHOLD_SHARE = 0.7


def find(bands: Floats, shots: Sequence[FrameSpan]) -> FrameVerdicts:
    spectrogram = over_floor_db(bands)
    templates = Templates([(spectrogram, shot) for shot in shots])
    correlations = templates.correlations(spectrogram)
    held_out = [
        np.delete(correlations[:, first:end], index, axis=0).max() for index, (first, end) in enumerate(shots)
    ]
    calls = templates.peaks(correlations, THRESHOLD_SHARE * float(np.median(held_out)))
    return FrameVerdicts.of(calls, len(bands))


def over_floor_db(bands: Floats) -> Floats:
    levels_db = 10 * np.log10(bands)
    return np.asarray((levels_db - np.median(levels_db, axis=0)).clip(0), np.float32)


class Templates:
    def __init__(self, examples: Sequence[tuple[Floats, FrameSpan]]) -> None:
        profile = np.mean([example[first:end].max(axis=0) for example, (first, end) in examples], axis=0)
        loud = np.flatnonzero(profile >= (profile.max() + profile.min()) / 2)
        self._band = slice(max(0, loud[0] - 2), loud[-1] + 3)
        self._templates = [
            np.pad(example[:, self._band], [(_MARGIN_FRAMES,), (0,)])[first : end + 2 * _MARGIN_FRAMES]
            for example, (first, end) in examples
        ]

    def correlations(self, spectrogram: Floats) -> Floats:
        """(template, frame), with the template centred on the frame."""
        return np.array([_correlation(spectrogram[:, self._band], template) for template in self._templates])

    def peaks(self, correlations: Floats, threshold: float) -> dict[FrameSpan, float]:
        """The best matches that do not overlap, each as long as its template."""
        best, is_taken, calls = correlations.max(axis=0), np.zeros(correlations.shape[1], bool), {}
        for centre in np.argsort(-best)[: (best >= threshold).sum()].tolist():
            length = len(self._templates[correlations[:, centre].argmax()]) - 2 * _MARGIN_FRAMES
            first, end = max(0, centre - length // 2), centre - length // 2 + length
            if not is_taken[first:end].any():
                is_taken[first:end] = True
                calls[first, end] = float(best[centre])
        return calls


def _correlation(spectrogram: Floats, template: Floats) -> Floats:
    length, centred = len(template), template - template.mean()
    padded = np.pad(spectrogram.astype(np.float64), [(length // 2, (length - 1) // 2), (0, 0)])
    products = sum(np.correlate(band, weights) for band, weights in zip(padded.T, centred.T, strict=True))
    sums, squares = (
        sliding_window_view(values.sum(axis=1), length).sum(axis=1) for values in (padded, padded**2)
    )
    spreads = np.sqrt((squares - sums**2 / template.size).clip(0)) * np.linalg.norm(centred)
    return np.asarray(products / (spreads + 1e-6), np.float32)
