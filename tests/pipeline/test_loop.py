import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aru
from aru.pipeline.loop import Detector, Scored
from aru.pipeline.segments import SegmentAudio, SegmentEnd, Segmenter
from tests.testbed.loudness import Loudness, pcm16, source_of, tones


def kept_spans(length_s, loud_s, **options):
    source = source_of(pcm16(tones(length_s, loud_s, channels=2)))
    return [(each.start_s, each.end_s) for each in aru.segments(Loudness(), source, **options)]


@pytest.mark.parametrize(
    ("length_s", "loud_s", "expected"),
    [
        (10, [], []),
        (10, [(5.1, 5.2)], [(3.5, 7.0)]),
        (10, [(0.1, 0.2)], [(0, 2.0)]),
        (10.3, [(10.2, 10.3)], [(8.5, 10.3)]),
        (0.2, [(0.1, 0.2)], [(0, 0.2)]),
        (20, [(5.1, 5.2), (8.6, 8.7)], [(3.5, 10.5)]),
        (20, [(5.1, 5.2), (9.1, 9.2)], [(3.5, 7.0), (7.5, 11.0)]),
        (130, [(2, 125)], [(0.5, 60.5), (60.5, 120.5), (120.5, 126.5)]),
        (60, [(0, 60)], [(0, 60)]),
    ],
)
def test_flagged_windows_are_padded_joined_and_split(length_s, loud_s, expected):
    assert kept_spans(length_s, loud_s) == expected


def test_only_the_chosen_channel_is_scored():
    assert kept_spans(4, [(1, 2)], channel=2) == []
    with pytest.raises(aru.AruError, match="no channel 3"):
        kept_spans(4, [], channel=3)


@given(
    runs=st.lists(st.tuples(st.none() | st.floats(0, 1), st.sampled_from([1, 2, 5, 6, 7, 119])), min_size=1),
    block_frames=st.integers(1, 500),
    tail_frames=st.integers(1, 5),
)
def test_exactly_the_padded_windows_are_kept(runs, block_frames, tail_frames):
    rate_hz = 11  # Odd, so that hops are not whole frames.
    scores = [score for score, count in runs for _ in range(count)]
    frames = np.arange(len(scores) * rate_hz // 2 + tail_frames)
    best = np.full(len(frames), -1.0)
    for index, score in enumerate(scores):
        padded = best[max(0, (index - 2) * rate_hz // 2) : (index + 4) * rate_hz // 2]
        np.maximum(padded, -1 if score is None else score, out=padded)

    segmenter = Segmenter(rate_hz)
    for at in range(0, len(frames), block_frames):
        segmenter.hear(frames[at : at + block_frames])
    events = [*(event for score in scores for event in segmenter.judge(score)), *segmenter.finish()]

    kept, clip = [], []
    for event in events:
        if isinstance(event, SegmentAudio):
            clip += list(event.samples)
        else:
            assert clip == list(range(round(event.start_s * rate_hz), round(event.end_s * rate_hz)))
            assert 0 < len(clip) < 61 * rate_hz
            assert event.score == best[clip].max()
            kept, clip = kept + clip, []
    assert kept == list(np.flatnonzero(best >= 0))


@pytest.fixture(scope="module", params=["loudness", "default"])
def model(request):
    return Loudness() if request.param == "loudness" else aru.load_model()


@settings(max_examples=12)
@given(rate_hz=st.sampled_from([8_000, 11_025, 16_000, 44_100]), block_frames=st.integers(150, 60_000))
def test_block_size_changes_no_score_and_no_segment(model, rate_hz, block_frames):
    sound = pcm16(tones(4.3, [(0.2, 0.4)], rate_hz))

    def results(block_frames):
        events = list(Detector(model).listen(source_of(sound, rate_hz, block_frames)))
        return [event for event in events if isinstance(event, Scored | SegmentEnd)]

    assert results(block_frames) == results(len(sound))


def test_a_source_that_fails_keeps_all_that_it_gave():
    sound = pcm16(tones(3.2, [(3.1, 3.2)]))

    def blocks():
        yield sound
        raise aru.AruError("unplugged")

    segments = aru.segments(Loudness(), replace(source_of(sound), blocks=blocks()))
    assert np.array_equal(next(segments).samples, sound[24_000:])
    with pytest.raises(aru.AruError, match="unplugged"):
        next(segments)


@pytest.mark.parametrize("loud_s", [[], [(0, 1)]], ids=["quiet", "chorus"])
def test_memory_does_not_grow_with_the_input(loud_s):
    second = pcm16(tones(1, loud_s))
    source = replace(source_of(second), blocks=map(np.copy, itertools.repeat(second, 600)))
    tracemalloc.start()
    for _ in Detector(Loudness()).listen(source):
        pass
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 30 * second.nbytes
