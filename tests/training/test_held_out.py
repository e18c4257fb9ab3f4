import re
from pathlib import Path

import numpy as np
import pytest

from aru.evaluation.scored import ScoredRecording
from aru.labels.recording import Event, LabelledRecording, timed_recording
from aru.training.held_out import before_and_after, on_its_own


def clips(has_bird, count, flagged):
    return [
        ScoredRecording(
            LabelledRecording(Path(f"{index}.wav"), has_bird, group=f"day {index % 2}"),
            np.array([[0, 1], [0.5, 1.5]]),
            np.array([0.1, 0.9 if index < flagged else 0.2]),
        )
        for index in range(count)
    ]


def compared(birds, others):
    """Each is how many clips were held out, how many were flagged before, and how many after."""
    before, after = (clips(True, birds[0], birds[i]) + clips(False, others[0], others[i]) for i in (1, 2))
    return before_and_after(before, after, 0.5)


@pytest.mark.parametrize(
    ("birds", "others", "verdict"),
    [
        ((0, 0, 0), (12, 12, 3), "It helped: false alarms fell by 9."),
        ((0, 0, 0), (12, 12, 7), "It helped"),
        # Four heads in a row come once in 16 tries, and five once in 32.
        ((0, 0, 0), (12, 12, 8), "It is no better"),
        ((0, 0, 0), (23, 23, 23), "It is no better"),
        ((20, 20, 20), (0, 0, 0), "It is no better"),
        ((20, 10, 18), (0, 0, 0), "It helped: birds found rose by 8."),
        (
            (20, 20, 19),
            (12, 12, 2),
            "It helped at a cost: false alarms fell by 10, but birds found fell by 1.",
        ),
        ((3, 3, 2), (12, 12, 12), "It is worse: birds found fell by 1."),
        ((0, 0, 0), (30, 10, 15), "It is worse: false alarms rose by 5."),
        ((0, 0, 0), (9, 9, 0), "There is too little to judge"),
        ((0, 0, 0), (100, 2, 0), "There is too little to judge"),
        ((20, 20, 20), (1, 1, 1), "There is too little to judge"),
    ],
)
def test_the_verdict_follows_the_counts(birds, others, verdict):
    text = compared(birds, others)
    assert f"\n{verdict}" in text
    assert ("Too little to judge the birds" in text) == (birds[0] < 10)
    for name, counts in (("a bird", birds), ("no bird", others)):
        assert bool(re.search(rf"Clips with {name} +{' +'.join(map(str, counts))}\n", text)) == bool(
            counts[0]
        )


def test_one_bird_free_clip_gives_counts_and_no_rate():
    text = on_its_own(clips(True, 18, 18) + clips(False, 1, 1), 0.5)
    assert "Too little to judge false alarms: 1 held out" in text
    assert "groups that they come from: 2." in text
    assert not re.search(r"F1|recall|\d\.\d", text, re.IGNORECASE)


def test_timed_labels_count_each_second_once():
    recording = timed_recording(Path("a.wav"), [Event(1.2, 1.8, "wren"), Event(3.2, 3.4, "?", "unknown")])
    spans_s = np.arange(9)[:, None] / 2 + [0, 1]
    text = on_its_own([ScoredRecording(recording, spans_s, np.array([0, 1, 1, 1, 1, 0, 1, 0, 0]))], 0.5)
    assert re.search(r"Seconds with a bird +1 +1\n +Seconds with no bird +3 +1\n", text)


def test_nothing_held_out_is_said():
    assert "nothing to judge" in on_its_own([], 0.5)
    assert "nothing to judge" in before_and_after([], [], 0.5)
