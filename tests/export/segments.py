"""Python's segments for scores that are already made."""

import numpy as np

from aru.pipeline.segments import SegmentEnd, Segmenter

RATE_HZ = 32_000


def python_segments(scores, sample_count, threshold):
    """The first sample, the end and the score of each."""
    segmenter = Segmenter(RATE_HZ, threshold)
    segmenter.hear(np.zeros((sample_count, 1), np.int16))
    events = [*(event for score in scores for event in segmenter.judge(score)), *segmenter.finish()]
    return [
        [round(event.start_s * RATE_HZ), round(event.end_s * RATE_HZ), event.score]
        for event in events
        if isinstance(event, SegmentEnd)
    ]
