"""eLEAF on the protonet's 10 ms grid, and sounds whose frames are samples for it to learn from."""

from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from aru.audio.resampling import Resampling
from aru.detectors.protonet.features import FRAMING, bands_of
from aru.detectors.protonet.training.sounds import audible_frames, load_sounds
from aru.studies.front_ends.filterbanks import LEAF_SILENT_POWER, EfficientLeaf
from aru.studies.front_ends.options import FilterSpacing
from aru.studies.front_ends.spectra import Logarithm, centres_and_widths_hz
from aru.training.clips import read_at_model_rate

STEP_SAMPLES = FRAMING.step_samples


class FramedEleaf(keras.layers.Layer):
    """From (example, frame, sample) to log band power. It starts linear, as in the thesis."""

    def __init__(self, weights=None):
        super().__init__()
        filters = centres_and_widths_hz(FilterSpacing.LINEAR, np.random.default_rng(0))
        self.filterbank, self.logarithm = EfficientLeaf(*filters, STEP_SAMPLES), Logarithm(LEAF_SILENT_POWER)
        if weights is not None:
            self.set_weights(list(weights))
        self.built = True

    def call(self, frames):
        centred = tf.pad(tf.reshape(frames, (frames.shape[0], -1)), ((0, 0), (STEP_SAMPLES // 2,) * 2))
        return self.logarithm(self.filterbank(centred, training=True))

    def bands_of(self, samples):
        return np.exp(self(_framed(samples)[None])[0])


class SampleFrames:
    """Stands in for a sound's bands. Where an episode mirrors the frames, the samples run backwards too."""

    def __init__(self, rows):
        self._rows = rows

    def __len__(self):
        return len(self._rows)

    def __getitem__(self, frames):
        rows = self._rows[frames]
        if isinstance(frames, slice):
            return SampleFrames(rows)
        return np.where(np.gradient(frames)[:, None] < 0, rows[:, ::-1], rows)


def sample_sounds(recordings):
    sounds = []
    for recording in recordings:
        samples = read_at_model_rate(recording, resampling=Resampling.SOXR)
        frames = SampleFrames(_framed(samples)[audible_frames(recording, bands_of(samples))])
        sounds += [replace(sound, bands=frames) for sound in load_sounds([recording])]
    return sounds


def _framed(samples):
    return samples[: len(samples) - len(samples) % STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
