"""The eight front ends, behind one interface."""

import numpy as np
import tensorflow as tf

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.model.spectrogram import BAND_EDGE_BINS
from aru.studies.front_ends.filterbanks import LEAF_SILENT_POWER, EfficientLeaf, Leaf, Td
from aru.studies.front_ends.options import FilterSpacing, FrontEndName
from aru.studies.front_ends.spectra import (
    EVEN_EDGE_BINS,
    CentredLog,
    Logarithm,
    RelativePower,
    Spectra,
    Strf,
    centres_and_widths_hz,
    mel_triangles,
    rectangles,
)
from aru.training.front_end_layers import FrontEndLayer, LearnablePcen


class FrontEnd(FrontEndLayer):
    """From (scene, sample), a whole number of steps long, to (scene, frame, band and channel)."""

    def __init__(self, name: FrontEndName, start: FilterSpacing = FilterSpacing.MEL, seed: int = 0) -> None:
        super().__init__()
        self.filterbank, *self.later_stages = _stages(name, start, np.random.default_rng(seed))
        self.channels = self.later_stages[-1].channels

    def call(self, samples: tf.Tensor, training: bool = False) -> tf.Tensor:
        features = self.filterbank(samples, training=training)
        for stage in self.later_stages:
            features = stage(features)
        return features

    def multiply_adds_per_frame(self) -> int:
        return sum(stage.multiply_adds_per_frame() for stage in (self.filterbank, *self.later_stages))


def _stages(name: FrontEndName, start: FilterSpacing, rng: np.random.Generator) -> list[FrontEndLayer]:
    filters = (*centres_and_widths_hz(start, rng), PCEN_FEATURES.framing.step_samples)
    match name:
        case FrontEndName.SPECTROGRAM:
            return [Spectra(rectangles(EVEN_EDGE_BINS)), RelativePower()]
        case FrontEndName.MEL:
            return [Spectra(mel_triangles()), RelativePower()]
        case FrontEndName.LOG_MEL:
            return [Spectra(mel_triangles()), Logarithm(), CentredLog()]
        case FrontEndName.PCEN:
            return [Spectra(rectangles(BAND_EDGE_BINS)), Logarithm(), LearnablePcen()]
        case FrontEndName.STRF:
            return [Spectra(mel_triangles()), Logarithm(), CentredLog(), Strf(rng)]
        case FrontEndName.TD:
            return [Td(*filters), Logarithm(), CentredLog()]
        case FrontEndName.LEAF:
            return [Leaf(*filters), Logarithm(LEAF_SILENT_POWER), LearnablePcen()]
        case FrontEndName.ELEAF:
            return [EfficientLeaf(*filters), Logarithm(LEAF_SILENT_POWER), LearnablePcen()]
    raise ValueError(f"{name} is not a front end of the thesis")
