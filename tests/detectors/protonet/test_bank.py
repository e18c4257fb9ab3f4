"""A score means the same rate of false calls, whatever the target."""

import numpy as np
import pytest

from aru.detectors.protonet.bank import false_calls_per_hour
from aru.detectors.protonet.designs import shipped_encoder, targets_in
from aru.detectors.protonet.encoder import BATCH_FRAMES, CONTEXT_FRAMES, frames_in, levels_of
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.excerpts import Box, Excerpt, around
from aru.detectors.protonet.features import FRAMES_PER_S, bands_of, running_totals, span_frames
from aru.detectors.protonet.likeness import embedding_of
from aru.detectors.protonet.search import score_of, search_whole
from aru.detectors.protonet.target import stacked
from tests.testbed.sweeps import FALL, LOW, RISE, scene, spans


@pytest.mark.parametrize(("score", "per_hour"), [(0.25, 1000), (0.5, 100), (0.75, 10), (0.9, 1)])
def test_the_scale_is_the_one_in_the_manual(score, per_hour):
    assert false_calls_per_hour(score) == pytest.approx(per_hour)


@pytest.mark.parametrize(("sweep", "length_s"), [(RISE, 0.06), (FALL, 0.2), (LOW, 0.5)])
def test_a_search_of_the_bank_finds_as_many_false_calls_as_promised(sweep, length_s):
    encoder, shots = shipped_encoder(), spans(1, 5, length_s)
    boxes = [Box(*span_frames(*span), "call") for span in shots]
    file = enrol("call", encoder, around(bands_of(scene(6, (sweep, shots))), boxes))
    frames = frames_in(file.arrays["bank"].T * file.arrays["bank_steps"])
    found = search_whole(targets_in(file), np.split(frames, len(frames) // BATCH_FRAMES))
    per_hour = sum(score_of(call.log_odds) >= 0.5 for call in found) / (len(frames) / FRAMES_PER_S / 3600)
    assert 50 < per_hour < 200


def test_a_stream_is_embedded_as_the_whole_recording_would_be():
    encoder, bands = shipped_encoder(), bands_of(scene(7.37, (RISE, spans(0.1, 8))))
    whole = encoder.embed(np.pad(levels_of(bands), ((CONTEXT_FRAMES, CONTEXT_FRAMES), (0, 0))))
    assert len(whole) == len(bands)
    np.testing.assert_allclose(encoder.frames_of(bands), whole, atol=1e-3)


@pytest.mark.parametrize("box", [Box(0, 20, "call"), Box(203, 221, "call"), Box(480, 500, "call")])
def test_an_example_is_embedded_as_a_search_would_meet_it(box):
    encoder, bands = shipped_encoder(), bands_of(scene(5, (RISE, spans(0, 21, period_s=0.24))))
    (target,) = targets_in(enrol("call", encoder, [Excerpt(bands, [box])]))
    totals = running_totals(encoder.frames_of(bands))
    searched = embedding_of(totals, box.first, box.end)
    np.testing.assert_allclose(stacked(target.examples), searched.rows(), atol=0.01)
