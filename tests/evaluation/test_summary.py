import math
from pathlib import Path

import numpy as np
import pytest
import soundfile

import aru
from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.evaluation.summary import FalseAlarms, audio_kept, calls_kept, summarise
from aru.labels.recording import Event, LabelledRecording
from tests.testbed.loudness import Loudness, tones


def scored(scores, has_bird=True, events=None, label=""):
    spans_s = np.array([(index / 2, index / 2 + 1) for index in range(len(scores))])
    return ScoredRecording(
        LabelledRecording(Path("a.wav"), has_bird, events, label), spans_s, np.array(scores, float)
    )


def test_timed_labels_are_judged_by_window():
    events = (Event(0.1, 0.2, "wren"), Event(2.1, 2.2, "Rain", "other"), Event(3.6, 3.7, "?", "unknown"))
    summary = summarise([scored([0.9, 0.1, 0.1, 0.95, 0.1, 0.1, 1.0], events=events)], 0.5, 0.95)
    windows = summary.windows
    assert (windows.bird, windows.no_bird, windows.auc, summary.clips) == (1, 5, 0.8, None)
    assert (windows.at_threshold.precision, windows.at_threshold.windows_flagged) == (0.5, 3 / 7)
    assert summary.false_alarms == {"background": FalseAlarms(3, 0), "rain": FalseAlarms(2, 0.5)}
    assert summary.bird_labels == {"wren": 1}


def test_clips_are_judged_by_their_highest_window():
    clips = [scored([0, 0.6]), scored([0.3, 0.3]), scored([0.1, 0.1, 0.1, 0.5], False, label="wind")]
    summary = summarise(clips, 0.5, 1)
    assert (summary.clips.auc, summary.clips.at_threshold.recall, summary.windows) == (0.5, 0.5, None)
    assert summary.clips.for_wanted_recall.threshold == 0.3
    assert summary.false_alarms == {"wind": FalseAlarms(4, 0.25)}


@pytest.mark.parametrize("score, printed", [(0.123499, 0.1234), (0.00000123499, 0.000001234), (0, 0)])
def test_the_suggested_threshold_is_rounded_down(score, printed):
    outcome = summarise([scored([score])], 0.5, 1).clips.for_wanted_recall
    assert (outcome.threshold, outcome.recall) == (printed, 1)


def test_without_birds_there_is_no_recall_to_aim_for():
    clips = summarise([scored([0.7], False)], 0.5, 0.95).clips
    assert clips.for_wanted_recall is None
    assert math.isnan(clips.auc)


def test_a_call_is_kept_only_if_all_of_it_is():
    # Flags at 3 s and 9 s keep 2 to 5 s and 8 to 10 s.
    scores = [index in (6, 18) for index in range(19)]
    spans_s = [(2, 5), (9.5, 10.2), (1.9, 2.5), (6, 7), (4, 9), (11, 12)]
    recordings = [scored(scores, events=tuple(Event(*span, "") for span in spans_s))]
    assert (calls_kept(recordings, 0.5), audio_kept(recordings, 0.5)) == (2 / 5, 0.5)


def test_audio_kept_is_what_the_detector_keeps(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, tones(20.3, [(0.1, 0.2), (7.2, 7.3), (9.2, 9.3), (20, 20.2)], 22_050), 22_050)
    kept_s = sum(segment.end_s - segment.start_s for segment in aru.segments(Loudness(), path))
    assert 0 < kept_s < 20
    assert audio_kept(score_recordings(Loudness(), [LabelledRecording(path, True)]), 0.25) == pytest.approx(
        kept_s / 20.3
    )


def test_labels_past_the_end_are_reported(tmp_path, caplog):
    soundfile.write(tmp_path / "a.wav", tones(2, []), 16_000)
    score_recordings(
        Loudness(), [LabelledRecording(tmp_path / "a.wav", True, (Event(1, 3, ""), Event(60, 61, "")))]
    )
    assert caplog.text.rstrip().endswith("a.wav: 1.")
