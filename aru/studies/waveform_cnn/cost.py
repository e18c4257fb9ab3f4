"""The workload of a CNN with its front end inside. Training counted it; the time is all the model stage's."""

import numpy as np

from aru.audio.windows import HOP_SAMPLES
from aru.cost.records import Workload
from aru.model.operations import Operations
from aru.studies.waveform_cnn.scorer import WaveformCnn


def workload(model: WaveformCnn) -> Workload:
    settings, scorer = model.file.settings, model.scorer()
    return Workload(
        inputs=lambda samples: np.split(samples, range(HOP_SAMPLES, len(samples), HOP_SAMPLES)),
        predict=lambda hop: max(scorer.push(hop), default=0.0),
        feature_operations=Operations(0, settings["front_end_multiply_adds"]),
        model_operations=Operations(*settings["network_operations"]),
        isolated_operations=Operations(*settings["isolated_operations"]),
        caveat="is counted as a stream, but timed as it runs: in passes that overlap.",
    )
