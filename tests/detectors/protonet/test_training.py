import numpy as np
import tensorflow as tf

from aru.detectors.protonet.encoder import CHANNELS, EMBEDDING_WIDTH, FRAME_WIDTH, GROUPS
from aru.detectors.protonet.features import PART_WEIGHTS
from aru.detectors.protonet.target import embedding_of, group_weights_of
from aru.detectors.protonet.training.network import distances
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES, training_recordings
from aru.labels.dcase import read_training_set
from tests.sweeps import LOW, RISE, audacity, dcase, scene, spans, write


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


def test_training_and_detecting_measure_the_same_distance():
    segments = np.random.default_rng(0).normal(size=(4, len(PART_WEIGHTS), FRAME_WIDTH)).astype(np.float32)
    embedded = embedding_of(segments, group_weights_of(segments[:1]))
    maps = (segments[..., :EMBEDDING_WIDTH] * PART_WEIGHTS[:, None]).reshape(4, -1, GROUPS, CHANNELS)
    trained = distances(tf.constant(maps), tf.constant(maps[:1]), "k")[:, 0]
    np.testing.assert_allclose(trained, ((embedded - embedded[0]) ** 2).sum(axis=1), atol=1e-4)


def test_the_encoder_is_kept_from_test_rows_and_unseen_classes(data):
    recordings = training_recordings(data)
    assert {each.split for each in recordings} == {"train"}
    assert not UNSEEN_CLASSES & {event.label for each in recordings for event in each.events or ()}
