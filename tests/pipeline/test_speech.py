"""What is muted, with a model whose speech scores can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aru
from aru.pipeline import speech
from aru.pipeline.loop import Detector, Scored
from aru.pipeline.segments import Muted, SegmentAudio, SegmentEnd
from tests.testbed.loudness import Loudness, Talk, Targets, pcm16, say, source_of, tones


def stored(model, sound, rate_hz=16_000, block_frames=4_000, **options):
    """Keeping everything: the samples, and the seconds that are said to be muted."""
    [segment] = aru.segments(model, source_of(sound, rate_hz, block_frames), threshold=0, **options)
    return segment.samples, segment.muted_s


def silenced(sound, spans_s, rate_hz=16_000):
    sound = sound.copy()
    for start_s, end_s in spans_s:
        sound[int(start_s * rate_hz) : int(end_s * rate_hz)] = 0
    return sound


def without_speech_output(model):
    model.file = replace(model.file, settings={})
    return model


@pytest.mark.parametrize(
    ("length_s", "said_s", "muted_s"),
    [
        (6, [], []),
        (6, [(3.1, 3.2)], [(2.5, 4)]),
        (6, [(0.1, 0.2)], [(0, 1)]),
        (6.3, [(6.2, 6.3)], [(5.5, 6.3)]),
        (0.2, [(0.1, 0.2)], [(0, 0.2)]),
        (8, [(2.1, 2.2), (4.1, 4.7)], [(1.5, 3), (3.5, 5.5)]),
    ],
)
@pytest.mark.parametrize("channel", [1, 2])
def test_every_window_with_speech_is_silent_in_all_channels(length_s, said_s, muted_s, channel):
    sound = pcm16(say(tones(length_s, [], channels=3), said_s, channel=channel))
    original = sound.copy()
    samples, seconds = stored(Talk(), sound)
    assert np.array_equal(samples, silenced(original, muted_s)) and np.array_equal(sound, original)
    assert seconds == pytest.approx(sum(end_s - start_s for start_s, end_s in muted_s))


def test_frames_that_resampling_rounds_away_are_muted_with_the_last_window():
    sound = pcm16(say(tones(2, [], 96_000), [(1.8, 1.9)], 96_000) * 1.2)
    samples, _ = stored(Talk(), np.concatenate([sound, sound[:2]]), 96_000)
    assert len(samples) == 192_002 and not samples[96_000:].any()


@settings(max_examples=40)
@given(
    said=st.lists(st.tuples(st.integers(0, 17), st.integers(1, 3)), max_size=3),
    rate_hz=st.sampled_from([11_025, 16_000]),
    block_frames=st.integers(500, 160_000),
    delays=st.tuples(st.integers(0, 5), st.integers(0, 5)),
    is_beside=st.booleans(),
)
def test_neither_blocks_nor_delays_nor_copied_channels_change_what_is_muted(
    said, rate_hz, block_frames, delays, is_beside
):
    sound = np.tile(tones(9, [], rate_hz), 3)
    for hop, channel in said:
        sound = say(sound, [(hop / 2 + 0.2, hop / 2 + 0.3)], rate_hz, channel)
    sound, model = pcm16(sound * 1.1), Talk(delays[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(speech, "speech_model_for", lambda _: Talk(delays[1]) if is_beside else model)
        samples, _ = stored(model, sound, rate_hz, block_frames)
    muted_s = [(max(0, hop - 1) / 2, (hop + 2) / 2) for hop, _ in said]
    assert np.array_equal(samples, silenced(sound, muted_s, rate_hz))


def test_a_channel_is_scored_only_if_it_is_no_copy_and_its_birds_or_speech_matter():
    def scorers(sound, **options):
        stored(model := Talk(), pcm16(sound), **options)
        return model.scorers

    assert scorers(np.tile(tones(5, []), 4)) == 1
    assert scorers(tones(5, [], channels=4)) == 4
    assert scorers(tones(5, [], channels=4) * [1, 0, 0, 1]) == 2
    assert scorers(tones(5, [], channels=4), channel=2) == 4
    assert scorers(tones(5, [], channels=4), channel=2, speech="keep") == 1


def test_keep_gives_the_source_and_any_other_word_is_refused():
    sound = pcm16(say(tones(4, []), [(1, 2)]))
    samples, muted_s = stored(Talk(), sound, speech="keep")
    assert np.array_equal(samples, sound) and muted_s == 0
    with pytest.raises(aru.AruError, match="'mute' or 'keep'"):
        stored(Talk(), sound, speech="Keep")


def test_muting_changes_no_score_label_call_or_segment(monkeypatch):
    monkeypatch.setattr(speech, "speech_model_for", lambda _: Talk(delay_windows=3))
    sound = pcm16(say(tones(12, [(1, 1.2), (8, 9)], channels=2), [(0.5, 0.6), (5, 6)], channel=2))

    def results(setting):
        events = list(Detector(Targets()).listen(source_of(sound), speech=setting))
        scored = [
            (replace(each.window, speech=None), each.flagged) for each in events if type(each) is Scored
        ]
        muted_frames = sum(each.frames for each in events if isinstance(each, Muted))
        return scored, [each for each in events if isinstance(each, SegmentEnd)], muted_frames

    *muted, muted_frames = results("mute")
    assert (*muted, 0) == results("keep") and muted_frames == 3.5 * 16_000


def test_a_source_that_fails_gives_up_no_speech():
    sound = pcm16(say(tones(3.2, [], channels=2), [(3.1, 3.2)], channel=2))

    def blocks():
        yield sound
        raise aru.AruError("unplugged")

    pieces = []
    with pytest.raises(aru.AruError, match="unplugged"):
        for event in Detector(Talk(delay_windows=4), 0).listen(replace(source_of(sound), blocks=blocks())):
            pieces += [event.samples] if isinstance(event, SegmentAudio) else []
    assert np.array_equal(np.concatenate(pieces), silenced(sound, [(2.5, 3.2)]))


def test_a_model_that_should_score_speech_and_does_not_stores_nothing(monkeypatch):
    monkeypatch.setattr("tests.testbed.loudness._Scorer.speech", lambda *_: None)
    assert not stored(Loudness(), pcm16(tones(2, [])))[0].any()


@pytest.mark.parametrize("block_frames", [777, 30_000])
def test_the_shipped_cnn_listens_beside_a_model_that_cannot(voice, block_frames):
    noise = pcm16(tones(len(voice) / 16_000, []) / 10)
    # The second channel is a copy until the voice begins.
    sound = np.concatenate([np.tile(noise, 2), np.column_stack([noise, voice])])
    by_cnn, muted_s = stored(aru.load_model("cnn"), sound, block_frames=len(sound))
    beside, _ = stored(without_speech_output(Loudness()), sound, block_frames=block_frames)
    assert np.array_equal(beside, by_cnn) and np.array_equal(beside[:16_000], sound[:16_000])
    assert np.sum(beside[len(noise) :, 1] ** 2.0) < 0.05 * np.sum(voice**2.0) and muted_s > 2
