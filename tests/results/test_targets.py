import guano
import numpy as np
import soundfile

import aru
from tests.results.test_output import DAWN, write
from tests.testbed.loudness import Targets, pcm16, source_of, tones
from tests.testbed.outputs import rows, spans

# A soft call, a loud one and a soft one in the first segment; a soft one alone in the second.
SOUND = pcm16(tones(20, [(2.1, 2.2), (5.1, 5.2), (8.1, 8.2), (15.1, 15.2)]) + 0.6 * tones(20, [(5.1, 5.2)]))


def test_a_segment_takes_the_label_of_its_best_window(tmp_path):
    first, second = write(tmp_path, source_of(SOUND), model=Targets())
    assert (first["label"], second["label"]) == (Targets.LOUD, "'=wren")
    assert guano.GuanoFile(str(tmp_path / first["clip"]))["ARU", "Label"] == Targets.LOUD
    clip = soundfile.read(tmp_path / first["clip"], dtype="int16", always_2d=True)[0]
    assert np.array_equal(clip, SOUND[8_000:160_000])
    assert [each.label for each in aru.segments(Targets(), source_of(SOUND))] == [Targets.LOUD, "=wren"]


def test_calls_that_reach_the_threshold_are_listed(tmp_path):
    write(tmp_path, source_of(SOUND, start=DAWN), model=Targets(), threshold=0.7)
    calls = rows(tmp_path / "calls.csv")
    assert list(calls[0])[:6] == ["file", "start_s", "end_s", "timestamp", "label", "score"]
    assert spans(calls) == [(4.6, 4.7), (5.1, 5.2)]
    assert (calls[0]["timestamp"], calls[0]["label"]) == ("2024-05-01T05:00:02.600+00:00", Targets.LOUD)


def test_other_models_make_no_table_of_calls(tmp_path):
    assert write(tmp_path, source_of(SOUND)) and not (tmp_path / "calls.csv").exists()
