"""BirdNET-Analyzer passes over a clip under 1 s."""

from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st

from aru.pipeline.padding import highest_in_reach
from aru.pipeline.segments import SegmentAudio, SegmentEnd, Segmenter
from tests.results.test_output import write
from tests.testbed.loudness import pcm16, source_of, tones
from tests.testbed.outputs import spans

RATE_HZ = 11


def segments_of(events):
    """Each as its last event and its samples, which are their own positions."""
    segments, samples = [], []
    for event in events:
        if isinstance(event, SegmentAudio):
            samples += event.samples[:, 0].tolist()
        elif isinstance(event, SegmentEnd):
            segments.append((event, samples))
            samples = []
    assert not samples
    return segments


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.6, 0.9]), st.sampled_from([1, 2, 7, 115, 116, 117, 120])), min_size=1
    ),
    st.integers(0, 5),
    st.sampled_from([0, 1]),
)
@example([(0, 7), (0.6, 116), (0, 7)], 0, 0)
@example([(0.6, 119), (0.9, 1)], 4, 0)
@example([(0, 123), (0.6, 1)], 0, 1)
def test_no_detection_is_under_a_second_and_no_sample_is_lost(runs, unheard_frames, audit_share):
    scores = [score for score, count in runs for _ in range(count)]
    segmenter = Segmenter(RATE_HZ, 0.5, audit_share)
    frames = max(RATE_HZ, (len(scores) + 1) * RATE_HZ // 2 - unheard_frames)
    segmenter.hear(np.arange(frames)[:, None])
    steps = [*(list(segmenter.judge(score)) for score in scores), list(segmenter.finish())]
    united = segments_of(event for step in steps for event in step)
    is_kept = highest_in_reach(np.array([*scores, 0])) >= 0.5
    hop_of = np.searchsorted(np.arange(1, len(is_kept) + 1) * RATE_HZ // 2, np.arange(frames), "right")
    expected = [
        (sample, not is_kept[hop]) for sample, hop in enumerate(hop_of) if is_kept[hop] or audit_share
    ]
    assert [(sample, end.is_audit) for end, samples in united for sample in samples] == expected
    for end, samples in united:
        assert samples == list(range(round(end.start_s * RATE_HZ), round(end.end_s * RATE_HZ)))
        assert (end.is_audit or len(samples) >= RATE_HZ) and len(samples) < 61 * RATE_HZ
    assert all(one.end_s <= other.start_s for (one, _), (other, _) in pairwise(united))


@pytest.mark.parametrize(("length_s", "expected"), [(60.3, [(0, 60.3)]), (61, [(0, 60), (60, 61)])])
def test_a_scrap_at_the_end_of_a_recording_stays_in_the_clip_before(tmp_path, length_s, expected):
    sound = pcm16(tones(length_s, [(0, length_s)]))
    table = write(tmp_path, source_of(sound))
    assert spans(table) == expected
    clips = [soundfile.read(tmp_path / row["clip"], dtype="int16", always_2d=True)[0] for row in table]
    assert np.array_equal(np.concatenate(clips), sound)
