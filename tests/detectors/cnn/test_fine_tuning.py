"""Fine-tuning with rehearsal, for a site and for one species."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from aru.detectors.cnn.features import MICRO_FEATURES, STANDARD_FEATURES
from aru.detectors.cnn.training.examples import band_examples
from aru.detectors.cnn.training.fine_tuning import SITE, FineTuning
from aru.detectors.cnn.training.network import Weights
from aru.detectors.cnn.training.rehearsal import bank_path, converted, overlaid, read_bank
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, UNSURE
from aru.model.loading import load_model, model_from
from aru.pipeline.scoring import score
from aru.training.clips import SPEECH, load_clips
from aru.training.scenes import SCENE_SAMPLES, plain_noise
from tests.detectors.cnn.test_training import assert_int8_scores_as_float
from tests.export.builds import Build, assert_scores_agree
from tests.testbed import speech


def scores_of(model, sound):
    return np.array([window.score for window in score(model, sound.astype(np.float32), 16_000)])


def test_the_bank_is_small_and_has_birds_speech_and_neither():
    assert bank_path().stat().st_size <= 5_000_000
    truth = read_bank(STANDARD_FEATURES).truth
    has_bird, has_speech = (truth[:, 0] == BIRD).any(axis=1), (truth[:, 1] == SPEECH).any(axis=1)
    assert min(has_bird.sum(), has_speech.sum(), (~has_bird & ~has_speech).sum()) >= 250


def test_converted_bands_are_near_those_that_the_other_front_end_computes():
    rng, time_s = np.random.default_rng(0), np.arange(SCENE_SAMPLES) / 16_000
    sound = rng.normal(0, 0.01, SCENE_SAMPLES) + 0.3 * np.sin(2 * np.pi * 3_000 * time_s) * (
        abs(time_s - 2) < 0.1
    )
    fine, micro = band_examples(
        [STANDARD_FEATURES, MICRO_FEATURES], [plain_noise(sound.astype(np.float32))], 1
    )
    made, computed = (each.log_bands([0])[0] for each in (converted(fine, MICRO_FEATURES), micro))
    assert np.array_equal(*(np.flatnonzero(each.max(axis=1) > each.max() - 2) for each in (made, computed)))
    assert made[128].argmax() == computed[128].argmax()
    assert np.ptp(np.log(np.exp(made[:100]).mean(axis=0) / np.exp(computed[:100]).mean(axis=0))) < 1


def test_a_call_that_an_overlay_drowns_becomes_unsure():
    bank = read_bank(MICRO_FEATURES).where(slice(1))
    flat = replace(bank, scaled=np.zeros_like(bank.scaled), truth=np.zeros_like(bank.truth))
    for height, expected in (6_000, {BIRD}), (800, {BIRD, UNSURE}):
        call = replace(flat, scaled=flat.scaled.copy(), truth=flat.truth.copy())
        call.scaled[0, 64:128, 20], call.truth[0, 0, 80:160] = height, BIRD
        assert set(overlaid(call, flat, 20, np.random.default_rng(0)).truth[:, 0, 120]) == expected


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_a_taught_model_drops_the_sound_keeps_its_size_and_its_ear_for_speech(
    name, site, mixer, data, tmp_path
):
    base = load_model(name)
    wrens = [replace(each, has_bird=False, events=None) for each in read_labelled([site]) if each.has_bird]
    taught = model_from(FineTuning(base.file, [load_clips(wrens)], SITE.in_steps(150), seed=0).file())
    (wren,) = load_clips(wrens[2:3])
    assert scores_of(base, wren.samples).max() > base.file.threshold > scores_of(taught, wren.samples).max()
    assert Weights.from_arrays(taught.file.arrays).widths == Weights.from_arrays(base.file.arrays).widths
    before, after = (speech.measure(each, data, clips=16) for each in (base, taught))
    assert after.distant_speech_stored <= before.distant_speech_stored + 0.05
    assert after.close_phrases_stored <= before.close_phrases_stored + 0.05

    rng = np.random.default_rng(1)
    assert_int8_scores_as_float(taught, scenes := [mixer.scene(rng) for _ in range(32)])
    sound = np.concatenate(
        [each.samples / np.abs(each.samples).max() / 2 for each in scenes[:12] if each.samples.any()]
    )
    soundfile.write(tmp_path / "scenes.wav", sound, 16_000)
    in_c = Build(tmp_path / "c", taught.file, "c", 16_000, "-O0").run(tmp_path / "scenes.wav")[:, 1]
    assert_scores_agree(in_c, scores_of(taught, soundfile.read(tmp_path / "scenes.wav")[0]))


def test_a_fine_tuned_model_can_go_on_to_learn_a_bird_that_it_missed(site, tmp_path):
    rng, time_s = np.random.default_rng(0), np.arange(4 * 16_000) / 16_000
    for index, pitch_hz in enumerate((5_000, 5_200, 5_100)):
        trill = np.sin(2 * np.pi * pitch_hz * time_s) * np.sin(np.pi * 26 * time_s) ** 2
        sound = 0.1 * trill + (hiss := rng.normal(0, 0.01, len(time_s)))
        soundfile.write(tmp_path / f"{index}.wav", sound, 16_000)
        (tmp_path / f"{index}.labels.txt").write_text("0\t4\twarbler\n")
    base = FineTuning(
        load_model("cnn-micro").file, [load_clips(read_labelled([site]))], SITE.in_steps(2), 0
    ).file()
    tuned = FineTuning(base, [load_clips(read_labelled([tmp_path])[:2])], SITE.in_steps(200), 0).file()
    before, after = (scores_of(model_from(each), sound) for each in (base, tuned))
    assert before[3] < base.threshold < after[3]
    assert scores_of(model_from(tuned), hiss).max() < base.threshold
