from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aru.errors import AruError
from aru.labels.recording import LabelledRecording
from aru.labels.splitting import hold_out, in_folds


def clips(count, has_bird, label="", folder="data", **fields):
    return [
        LabelledRecording(Path(folder, f"{label}{has_bird}{n}.wav"), has_bird, label=label, **fields)
        for n in range(count)
    ]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcdef"))), st.floats(0.01, 0.99), st.integers())
def test_groups_stay_whole_and_the_rest_keeps_every_class(rows, share, seed):
    recordings = [
        LabelledRecording(Path(f"{n}.wav"), bird, group=group) for n, (bird, group) in enumerate(rows)
    ]
    rest, held = hold_out(recordings, share, seed)
    assert Counter(rest + held) == Counter(recordings)
    assert not {each.group for each in rest} & {each.group for each in held}
    assert {each.has_bird for each in rest} == {each.has_bird for each in recordings}


def test_each_label_gives_its_share():
    _, held = hold_out(clips(50, True, "wren") + clips(10, False, "rain") + clips(20, False, "wind"), 0.2, 0)
    assert Counter(each.label for each in held) == {"wren": 10, "rain": 2, "wind": 4}


def test_rare_labels_give_their_share_together():
    _, held = hold_out([clip for species in range(20) for clip in clips(2, True, str(species))], 0.2, 0)
    assert len(held) == 8


@pytest.mark.parametrize("seed", range(5))
def test_a_handful_has_every_class_on_both_sides(seed):
    recordings = clips(2, True) + clips(2, False) + clips(2, True, "timed", events=())
    for side in hold_out(recordings, 0.1, seed):
        assert len({(each.has_bird, each.events) for each in side}) == 3


def test_classes_are_on_both_sides_when_no_two_groups_are_alike():
    mixed = clips(1, True, "m", group="mixed") + clips(1, False, "m", group="mixed")
    for side in hold_out(clips(1, True) + clips(1, False) + mixed, 0.2, 0):
        assert {each.has_bird for each in side} == {True, False}


def test_only_the_seed_changes_the_choice():
    def held(recordings, seed):
        return {each.path.name for each in hold_out(recordings, 0.3, seed)[1]}

    here, there = clips(30, True), clips(30, True, folder="/elsewhere")[::-1]
    assert held(here, 1) == held(there, 1) != held(here, 2)


def test_a_share_outside_0_to_1_is_refused():
    with pytest.raises(AruError, match="between 0 and 1"):
        hold_out(clips(4, True), 20, 0)


def test_a_group_is_the_same_in_any_letter_case():
    recordings = [LabelledRecording(Path(f"{group}.wav"), True, group=group) for group in ("north", "North")]
    assert hold_out(recordings, 0.5, 0) == (recordings, [])


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("abcdef"))), st.integers(2, 5), st.integers())
def test_folds_hold_each_recording_once_and_every_trial_can_learn_each_class(rows, count, seed):
    recordings = [
        LabelledRecording(Path(f"{n}.wav"), bird, group=group) for n, (bird, group) in enumerate(rows)
    ]
    folds = in_folds(recordings, count, seed)
    assert Counter(each for fold in folds for each in fold) == Counter(recordings) and len(folds) <= count
    for has_bird, total in Counter(each.has_bird for each in recordings).items():
        assert sum(any(each.has_bird == has_bird for each in fold) for fold in folds) >= min(total, 2)


def test_folds_keep_days_whole_where_they_can():
    days = [
        each
        for day in range(6)
        for bird in (True, False)
        for each in clips(3, bird, str(day), group=str(day))
    ]
    assert [len({each.group for each in fold}) for fold in in_folds(days, 3, seed=0)] == [2, 2, 2]
