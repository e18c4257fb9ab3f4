"""The eight front ends, behind one interface."""

import numpy as np
import tensorflow as tf

from aru.detectors.cnn.features import PCEN_FEATURES
from aru.detectors.spectrogram import BAND_EDGE_BINS
from aru.studies.front_ends.compression import Centred, Logarithm, Relative
from aru.studies.front_ends.filterbanks import LEAF_SILENT_POWER, EfficientLeaf, Leaf, Td
from aru.studies.front_ends.options import Name, Start
from aru.studies.front_ends.spacing import centres_and_widths_hz
from aru.studies.front_ends.spectra import EVEN_EDGE_BINS, Spectra, mel_triangles, rectangles
from aru.studies.front_ends.strf import Strf
from aru.training.stages import LearnablePcen, Stage


class FrontEnd(Stage):
    """From (scene, sample), a whole number of steps long, to (scene, frame, band and channel)."""

    def __init__(self, name: Name, start: Start = Start.MEL, seed: int = 0) -> None:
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


def _stages(name: Name, start: Start, rng: np.random.Generator) -> list[Stage]:
    filters = (*centres_and_widths_hz(start, rng), PCEN_FEATURES.framing.step_samples)
    match name:
        case Name.SPECTROGRAM:
            return [Spectra(rectangles(EVEN_EDGE_BINS)), Relative()]
        case Name.MEL:
            return [Spectra(mel_triangles()), Relative()]
        case Name.LOG_MEL:
            return [Spectra(mel_triangles()), Logarithm(), Centred()]
        case Name.PCEN:
            return [Spectra(rectangles(BAND_EDGE_BINS)), Logarithm(), LearnablePcen()]
        case Name.STRF:
            return [Spectra(mel_triangles()), Logarithm(), Centred(), Strf(rng)]
        case Name.TD:
            return [Td(*filters), Logarithm(), Centred()]
        case Name.LEAF:
            return [Leaf(*filters), Logarithm(LEAF_SILENT_POWER), LearnablePcen()]
        case Name.ELEAF:
            return [EfficientLeaf(*filters), Logarithm(LEAF_SILENT_POWER), LearnablePcen()]
