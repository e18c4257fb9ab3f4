"""What the front-end benchmarks rest on. Their training runs are too long for a test."""

import numpy as np
import pytest

from aru.detectors.protonet.features import bands_of
from aru.model.loading import load_model
from aru.studies.thesis_protonet.episodes import at_times
from benchmarks.fewshot.protonet_eleaf import FramedEleaf, SampleFrames
from benchmarks.runs import kept


def test_a_finished_run_is_not_trained_again_and_a_stopped_one_is(tmp_path):
    def stopped():
        raise KeyboardInterrupt

    path, file = tmp_path / "results" / "run.aru", load_model("forest").file
    with pytest.raises(KeyboardInterrupt):
        kept(path, stopped)
    assert kept(path, lambda: file).sha256() == kept(path, stopped).sha256() == file.sha256()


def test_mirrored_frames_run_backwards_without_clicks():
    ramp = SampleFrames(np.arange(40.0).reshape(10, 4))
    assert at_times(ramp[2:], np.arange(9, 13)).ravel().tolist() == list(range(31, 15, -1))


def test_eleaf_hears_a_note_in_the_frames_where_the_protonets_bands_do():
    time_s = np.arange(16_000) / 16_000
    note = np.sin(2 * np.pi * 5000 * time_s) * np.exp(-(((time_s - 0.402) / 0.03) ** 2))
    eleaf, bands = (hear(note.astype(np.float32)).sum(axis=1) for hear in (FramedEleaf().bands_of, bands_of))
    np.testing.assert_allclose(eleaf / eleaf.max(), bands / bands.max(), atol=0.03)
