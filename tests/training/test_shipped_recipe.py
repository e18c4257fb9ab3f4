"""How the shipped models' labels are mended, and how their rebuilding reuses its stages."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aru.detectors.cnn import shipped
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, NO_BIRD, UNSURE, LabelledRecording
from aru.model.loading import model_from
from aru.pipeline.scoring import score
from aru.training.clips import NO_SPEECH, SPEECH, clips_of, load_clips
from aru.training.corpus import clips_stage, split_recordings
from aru.training.credits import credits_of, write_credits
from aru.training.relabelling import relabelled
from aru.training.scenes import SceneMixer
from aru.training.speech import synthesised_speech
from aru.training.stage_cache import Stage, StageCache
from tests.testbed.needs import ROOT, need

TIME = np.arange(6 * 16_000) / 16_000
HISS = np.random.default_rng(0).normal(0, 0.001, len(TIME))


def whistle(at_s, level):
    return level * np.sin(2 * np.pi * 4000 * TIME) * (abs(TIME - at_s) < 0.15)


def clip_of(samples, has_bird, label=""):
    return next(clips_of(LabelledRecording(Path("a"), has_bird, label=label), samples.astype(np.float32)))


def judged(bird=None, speech=None):
    """Scores by window, from those of the two windows that hold the middle of each named second."""
    scores = np.zeros((11, 2), np.float32)
    for output, by_second in enumerate((bird, speech)):
        for second, value in (by_second or {}).items():
            scores[2 * second : 2 * second + 2, output] = value
    return scores


def at(truth, time_s):
    return truth[int(time_s * 80)]


def test_a_loud_quack_is_a_call_beside_a_more_prominent_whistle():
    quack = np.random.default_rng(1).normal(0, 0.02, len(TIME)) * (abs(TIME - 4.7) < 0.15)
    truth = clip_of(HISS + whistle(1.7, 0.03) + quack, has_bird=True).truth
    assert [at(truth, time_s) for time_s in (1.7, 3, 4.7)] == [BIRD, UNSURE, BIRD]


@pytest.mark.parametrize(("label", "expected"), [("rain", UNSURE), ("frog", NO_BIRD)])
def test_a_bird_in_noise_becomes_unsure_unless_the_noise_is_a_mimic(label, expected):
    clip = relabelled(clip_of(HISS, False, label), judged({1: 0.85}), in_fold=judged({4: 1}))
    assert [at(clip.truth, time_s) for time_s in (1.7, 4.7)] == [expected, NO_BIRD]


def test_a_call_that_only_the_out_of_fold_model_misses_stays_and_comes_up_more():
    clip = clip_of(HISS + whistle(1.7, 0.03), has_bird=True)
    hard, easy = (relabelled(clip, judged({1: score}), judged({1: 0.9})) for score in (0.05, 0.95))
    assert at(hard.truth, 1.7) == BIRD
    assert hard.emphasis > 2 * easy.emphasis


def test_a_recordists_words_are_neither_a_bird_nor_free_of_speech():
    scores = judged({1: 0.9, 4: 0.3}, speech={4: 0.9})
    clip = relabelled(clip_of(HISS + whistle(1.7, 0.03) + whistle(4.7, 0.03), True), scores, scores)
    assert [at(clip.truth, time_s) for time_s in (1.7, 4.7)] == [BIRD, UNSURE]
    assert [at(clip.speech, time_s) for time_s in (1.7, 4.7)] == [NO_SPEECH, UNSURE]


def test_synthesised_voices_are_mixed_with_birds_and_both_are_labelled(site):
    need(shutil.which("espeak-ng"), "needs espeak-ng")
    rng = np.random.default_rng(0)
    mixer = SceneMixer(load_clips(read_labelled([site])) + synthesised_speech(rng, 4))
    kinds = {(BIRD in each.truth, SPEECH in each.speech) for each in (mixer.scene(rng) for _ in range(150))}
    assert len(kinds) == 4


def test_validation_shares_no_recording_or_group_with_training_and_neither_holds_test_rows(data):
    training, validation = split_recordings(data)
    assert {each.split for each in training + validation} == {"train"}
    groups = [{each.group or each.path for each in part} for part in (training, validation)]
    assert not groups[0] & groups[1]
    assert 0.1 < len(validation) / len(training) < 0.3


def test_the_list_of_recordings_is_of_these_and_shares_only_what_may_be(data, tmp_path):
    credits = credits_of(data).values()
    write_credits(credits, tmp_path / "recordings.csv")
    assert (tmp_path / "recordings.csv").read_bytes() == (ROOT / "models/recordings.csv").read_bytes()
    shared = [each for each in credits if each.in_rehearsal]
    assert {each.split for each in shared} == {"train"} and len(shared) > len(credits) / 2
    doubtful = ("not stated", "repository", "by-sa", "sampling", "per sound")
    assert not [each for each in shared if any(word in each.licence.lower() for word in doubtful)]


def drawn(rng, scale):
    return {"numbers": scale * rng.random(3)}


def doubled(_, arrays):
    return {"numbers": 2 * arrays["numbers"]}


def test_a_stage_is_reused_only_for_the_same_inputs(tmp_path):
    def result(scale, seed=0, key=None):
        cache = StageCache(tmp_path, seed)
        first = cache.saved("first", drawn, scale)
        first = Stage(first.key, pytest.fail) if key == "cached" else first
        return cache.saved("second", doubled, first).value["numbers"]

    once = result(1)
    assert np.array_equal(result(1, key="cached"), once)
    assert np.array_equal(result(3), 2 * (3 * (once / 2)))
    assert not np.array_equal(result(3, seed=1), result(3))
    assert len(list(tmp_path.rglob("*.npz"))) == 2


def test_the_recordings_key_follows_their_sound_and_labels_and_not_their_place(site, tmp_path):
    recordings = read_labelled([site])
    moved = read_labelled([shutil.copytree(site, tmp_path / "moved")])
    key = clips_stage(recordings).key
    assert clips_stage(moved).key == key
    assert clips_stage([replace(recordings[0], label="frog"), *recordings[1:]]).key != key
    shutil.copy(moved[1].path, moved[0].path)
    assert clips_stage(moved).key != key


def test_a_rebuild_runs_whole_and_gives_the_same_model_from_its_stages(site, tmp_path):
    def rebuilt(load):
        cache = StageCache(tmp_path, 0, effort=3e-4)
        return shipped.rebuild("cnn-micro", cache, shipped.with_mended_labels(cache, Stage("site", load)))

    clips = load_clips(read_labelled([site]))
    file = rebuilt(lambda: clips)
    assert len({window.speech for window in score(model_from(file), clips[0].samples, 16_000)}) > 1
    shutil.rmtree(tmp_path / "cnn-micro-mined")
    again = rebuilt(pytest.fail)
    assert all(np.array_equal(again.arrays[name], array) for name, array in file.arrays.items())
