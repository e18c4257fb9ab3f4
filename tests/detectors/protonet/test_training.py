import numpy as np
import tensorflow as tf

from aru.detectors.protonet.designs import shipped_encoder
from aru.detectors.protonet.encoder import DETAIL, SETTING, Encoder
from aru.detectors.protonet.features import PART_WEIGHTS, bands_of, running_totals, span_frames
from aru.detectors.protonet.likeness import Embeddings, Similarity, embeddings_of
from aru.detectors.protonet.training.network import cosines
from aru.detectors.protonet.training.recipe import train_encoder, with_bank
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES, training_recordings
from aru.detectors.protonet.training.sounds import load_sounds
from aru.labels.dcase import read_training_set
from aru.labels.recording import LabelledRecording
from aru.model.loading import shipped_path
from aru.model.model_file import read_model_file
from tests.testbed.sweeps import FALL, LOW, RISE, audacity, dcase, scene, spans, write


def training_set(folder):
    write(folder / "BV" / "a.wav", scene(12, (RISE, spans(1, 5)), (LOW, spans(6, 5))))
    rows = [f"a.wav,{start},{end},POS,UNK\n" for start, end in spans(1, 5)]
    rows += [f"a.wav,{start},{end},NEG,POS\n" for start, end in spans(6, 5)]
    table = "Audiofilename,Starttime,Endtime,WREN,DOVE\n" + "".join(rows) + "a.wav,11,11.5,UNK,UNK\n"
    (folder / "BV" / "a.csv").write_text(table)
    return folder


def test_the_dcase_training_layout_is_read(tmp_path):
    dcase(tmp_path / "validation" / "task.csv", spans(1, 5))
    (recording,) = read_training_set(training_set(tmp_path))
    assert [event.label for event in recording.events if event.kind == "bird"] == ["WREN"] * 5 + ["DOVE"] * 5
    assert {event.start_s for event in recording.events if event.kind == "unknown"} == {11}


def test_a_trained_encoder_can_be_enrolled(aru, tmp_path):
    encoder, audio = tmp_path / "encoder.aru", tmp_path / "BV" / "a.wav"
    status, card, _ = aru(
        "train", training_set(tmp_path), "--model", "protonet", "--steps", 2, "--out", encoder
    )
    assert status == 0 and "2 timed classes" in card
    labels = audacity(tmp_path / "a.txt", wren=spans(1, 5))
    status, card, _ = aru("enroll", audio, labels, "--encoder", encoder, "--out", tmp_path / "wren.aru")
    assert status == 0 and "its encoder, encoder" in card


def test_training_and_detecting_measure_the_same_likeness():
    rng = np.random.default_rng(0)
    details = rng.normal(size=(4, len(PART_WEIGHTS), DETAIL.groups, DETAIL.channels)).astype(np.float32)
    settings = rng.normal(size=(4, 1, SETTING.groups, SETTING.channels)).astype(np.float32)
    embeddings = np.hstack([details.reshape(4, -1), settings.reshape(4, -1)])
    pooled = tf.constant(details * PART_WEIGHTS[:, None, None]), tf.constant(settings)
    trained = sum(cosines(each[:1], each)[0] for each in pooled) / 2
    closeness = Similarity(embeddings[:1], embeddings[:0]).closeness(Embeddings.from_rows(embeddings))
    np.testing.assert_allclose(1 - np.exp(-closeness[1:]), trained[1:], atol=1e-4)


def test_no_voice_goes_into_the_bank(tmp_path):
    talk = write(tmp_path / "talk.wav", scene(6, (LOW, spans(1, 5))))
    song = write(tmp_path / "song.wav", scene(6, (RISE, spans(1, 5))))
    sounds = load_sounds([LabelledRecording(song, True), LabelledRecording(talk, False, label="Speech")])
    both, birds = (with_bank(shipped_encoder().file, each, 0).arrays["bank"] for each in (sounds, sounds[:1]))
    assert sounds[1].utterances and np.array_equal(both, birds)


def test_the_shipped_encoders_hold_their_cards():
    for path in map(shipped_path, ("protonet", "protonet-thesis")):
        assert read_model_file(path).card == path.with_suffix(".md").read_text(encoding="utf-8")


def test_the_encoder_is_kept_from_test_rows_and_unseen_classes(data):
    recordings = training_recordings(data)
    assert {each.split for each in recordings} == {"train"}
    assert not UNSEEN_CLASSES & {event.label for each in recordings for event in each.events or ()}


def test_training_learns_to_tell_a_rise_from_a_fall_in_the_same_band(tmp_path):
    def sweeps(seed):
        return scene(12, (RISE, spans(1, 5)), (FALL, spans(6, 5)), seed=seed)

    def margin(episodes):
        """How much more like one rise the others are than the falls are, in a new recording."""
        totals = running_totals(Encoder(train_encoder(sounds, episodes, 0)).frames_of(bands_of(sweeps(1))))
        starts = np.array([span_frames(*span)[0] for span in spans(1, 5) + spans(6, 5)])
        embeddings = embeddings_of(totals, starts, np.full(10, 20))
        closeness = Similarity(embeddings.rows()[:1], embeddings.rows()[:0]).closeness(embeddings)
        return closeness[1:5].mean() - closeness[5:].mean()

    write(training_set(tmp_path) / "BV" / "a.wav", sweeps(0))
    sounds = load_sounds(read_training_set(tmp_path))
    assert margin(20) > 2 * margin(1) > 0
