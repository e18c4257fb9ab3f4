"""Several channels, and dead air."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aru
from aru.audio.dead_air import has_signal
from aru.audio.source import Portion
from aru.pipeline.loop import Detector, Scored
from tests.testbed.loudness import Loudness, Targets, pcm16, source_of, tones

RANDOM = np.random.default_rng(0)
DEAD = {
    "zeros": np.zeros(8_000, np.int16),
    "an offset": np.full(8_000, 20_000, np.int16),
    "16 bits that flicker": RANDOM.integers(499, 502, 8_000, np.int16),
    "24 bits that flicker": RANDOM.integers(-1, 2, 8_000, np.int32) << 8,
    "a flicker saved as floats": RANDOM.integers(-1, 2, 8_000) / 2**15,
    "NaN": np.full(8_000, np.nan, np.float32),
    "infinity": RANDOM.choice([np.inf, -np.inf], 8_000),
}


@pytest.mark.parametrize("name", DEAD)
def test_dead_air_has_no_signal_and_no_score(name):
    assert not has_signal(DEAD[name])
    assert {window.score for window in aru.score(Loudness(), np.tile(DEAD[name], 4), 16_000)} == {0}


def test_the_faintest_real_noise_has_a_signal():
    assert has_signal(RANDOM.normal(0, 1, 8_000).round().astype(np.int16))
    assert has_signal(RANDOM.normal(0, 4, 8_000).round().astype(np.int32) << 8)


@given(
    calls=st.lists(st.tuples(st.integers(0, 15), st.integers(0, 2), st.integers(3, 9)), max_size=4),
    gains=st.tuples(*[st.sampled_from([0, 1, -1])] * 3).filter(any),
    block_frames=st.integers(500, 130_000),
)
def test_a_window_gets_the_highest_score_of_any_channel(calls, gains, block_frames):
    sound = tones(8, []) * gains
    for hop, column, tenths in calls:
        sound[hop * 8_000 + 3_000, column] = tenths / 10
    sound = pcm16(sound)
    events = Detector(Loudness()).listen(source_of(sound, block_frames=block_frames), speech="keep")
    windows = [event.window for event in events if isinstance(event, Scored)]
    peaks = np.array([np.abs(sound[hop * 8_000 :][:16_000]).max(axis=0) / 2**15 for hop in range(15)])
    assert [window.score for window in windows] == list(peaks.max(axis=1))
    assert all(row[window.channel - 1] == window.score for row, window in zip(peaks, windows, strict=True))
    assert windows == aru.score(Loudness(), sound, 16_000)


def test_a_channel_that_wakes_late_gives_its_calls_once_and_at_their_true_times():
    sound = np.hstack([tones(12, []), tones(12, [(9.1, 9.2)])])
    sound[: 8 * 16_000, 1] = 0
    calls = [call for window in aru.score(Targets(), sound, 16_000) for call in window.calls]
    assert [(call.start_s, call.channel) for call in calls if call.score > 0.25] == [(8.6, 2), (9.1, 2)]
    assert len(calls) == 23


@given(
    dead_hops=st.sets(st.integers(0, 9)),
    edges=st.sets(st.integers(0, 80_000), max_size=6).map(sorted),
    block_frames=st.integers(500, 90_000),
)
def test_every_frame_is_heard_lost_or_skipped(dead_hops, edges, block_frames):
    sound, expected = pcm16(tones(5, [], channels=2)), np.full(80_000, "heard", object)
    for hop in dead_hops:
        sound[hop * 8_000 :][:8_000], expected[hop * 8_000 :][:8_000] = 0, "lost"
    gaps = [Portion(start, end, "skipped") for start, end in zip(edges[::2], edges[1::2], strict=False)]
    for start, end, kind in gaps:
        expected[start:end] = kind
    for hop in dead_hops:
        if "skipped" in (kinds := expected[hop * 8_000 :][:8_000]):
            kinds[:] = "skipped"
    source = replace(source_of(sound, block_frames=block_frames), gaps=gaps)
    portions = [event for event in Detector(Loudness()).listen(source) if isinstance(event, Portion)]
    assert [kind for start, end, kind in portions for _ in range(start, end)] == list(expected)
    assert [each.start_frame for each in portions] == [0, *(each.end_frame for each in portions[:-1])]
