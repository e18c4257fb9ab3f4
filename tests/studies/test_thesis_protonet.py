import numpy as np
import tensorflow as tf

from aru.detectors.protonet.features import PART_WEIGHTS
from aru.detectors.protonet.thesis.encoder import CHANNELS, EMBEDDING_WIDTH, FRAME_WIDTH, GROUPS
from aru.detectors.protonet.thesis.target import embedding_of, group_weights_of
from aru.studies.thesis_protonet.recipe import distances


def test_training_and_detecting_measure_the_same_distance():
    segments = np.random.default_rng(0).normal(size=(4, len(PART_WEIGHTS), FRAME_WIDTH)).astype(np.float32)
    embedded = embedding_of(segments, group_weights_of(segments[:1]))
    maps = (segments[..., :EMBEDDING_WIDTH] * PART_WEIGHTS[:, None]).reshape(4, -1, GROUPS, CHANNELS)
    trained = distances(tf.constant(maps), tf.constant(maps[:1]), "k")[:, 0]
    np.testing.assert_allclose(trained, ((embedded - embedded[0]) ** 2).sum(axis=1), atol=1e-4)
