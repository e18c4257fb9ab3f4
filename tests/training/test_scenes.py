from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from aru.errors import AruError
from aru.labels.recording import BIRD, NO_BIRD, UNSURE, LabelledRecording
from aru.training import clips
from aru.training.effects import own_background
from aru.training.prominence import LABEL_FRAMES_PER_S, over_floor, smooth_bands
from aru.training.scenes import SCENE_FRAMES, SCENE_SAMPLES, SceneMixer, span_truth


@given(st.integers(0, 2**32))
def test_a_scene_is_whole_and_follows_from_its_seed(mixer, seed):
    scene, again = (mixer.scene(np.random.default_rng(seed)) for _ in range(2))
    assert scene.samples.shape == (SCENE_SAMPLES,)
    assert scene.truth.shape == (SCENE_FRAMES,)
    assert np.abs(scene.samples).max() <= 1
    assert np.array_equal(scene.samples, again.samples)


def test_truth_stays_on_the_call_through_every_effect(mixer):
    rng, contrasts_db = np.random.default_rng(0), []
    for scene in (mixer.scene(rng) for _ in range(100)):
        if BIRD in scene.truth and NO_BIRD in scene.truth:
            peak_db = 10 * np.log10(over_floor(smooth_bands(scene.samples)).max(axis=1))
            contrasts_db.append(
                np.median(peak_db[scene.truth == BIRD]) - np.median(peak_db[scene.truth == 0])
            )
    assert len(contrasts_db) > 30
    assert np.percentile(contrasts_db, 15) > 3


def test_a_brief_clip_is_heard_once_in_noise_like_its_own():
    rng, time_s = np.random.default_rng(0), np.arange(4_000) / 16_000
    rumble = signal.lfilter([1], [1, -0.9], rng.normal(0, 0.003, len(time_s)))
    sound = (rumble + 0.1 * np.sin(2 * np.pi * 6_000 * time_s) * (abs(time_s - 0.12) < 0.03)).astype(
        np.float32
    )
    background = own_background(rng, sound, SCENE_SAMPLES)
    gaps_db = 10 * np.log10(signal.welch(background, nperseg=64)[1] / signal.welch(rumble, nperseg=64)[1])
    assert abs(gaps_db.mean()) < 1 and np.abs(gaps_db).max() < 3

    mixer = SceneMixer(list(clips.clips_of(LabelledRecording(Path("call"), has_bird=True), sound)))
    calls = [np.flatnonzero(each.truth == BIRD) for each in (mixer.scene(rng) for _ in range(40))]
    assert sum(map(np.any, calls)) > 5 and all(np.ptp(each) < 12 for each in calls if each.any())


def test_a_clip_label_is_narrowed_to_the_call(site):
    (clip,) = clips.load_clips([LabelledRecording(site / "0.wav", has_bird=True)])
    calls_s = np.flatnonzero(clip.truth == BIRD) / LABEL_FRAMES_PER_S
    assert (calls_s.min(), calls_s.max()) == pytest.approx((1.2, 1.6), abs=0.04)
    assert NO_BIRD not in clip.truth


def test_a_trace_of_bird_leaves_a_window_unsure():
    truth = np.zeros(SCENE_FRAMES, np.int8)
    truth[[10, 11, 200]] = BIRD
    assert span_truth(truth).tolist() == [BIRD, NO_BIRD, NO_BIRD, NO_BIRD, UNSURE]


def test_too_much_audio_is_refused(site, monkeypatch):
    monkeypatch.setattr(clips, "MAX_HOURS", 0.001)
    with pytest.raises(AruError, match="the limit is"):
        clips.load_clips([LabelledRecording(site / "0.wav", has_bird=True)])
