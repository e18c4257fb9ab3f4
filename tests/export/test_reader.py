"""The ring's reader, under an interrupt that overwrites without checking."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.builds import SANITISED

WRITE, SKIP, LOST, TAKE_BACK = range(4)
SHAPES = [(48_000, 8, 16_384), (16_000, 8, 16_384), (32_000, 70, 1_500), (44_100, 8, 16_384)]


@pytest.fixture(scope="module")
def play(built):
    def play(shape, steps, is_speech):
        """Each buffer's last row: fate, start, count, wrong samples, zeros, muted samples, is_unheard."""
        build = built("cnn-micro", "c", flags=SANITISED, driver="reader.c")
        table = build.run_on(np.array([*shape, is_speech, *steps], np.uint32)).astype(int)
        return np.array(list({row[1]: row for row in table}.values()))

    return play


@settings(max_examples=30, deadline=None)
@given(
    st.sampled_from(SHAPES),
    st.lists(st.tuples(st.integers(1, 120), st.integers(0, 5_000)), min_size=1, max_size=4),
    st.booleans(),
)
def test_no_sample_is_written_under_a_wrong_time(play, shape, spells, is_speech):
    steps = [step for calm, stall_ms in spells for step in [*[1_000] * calm, stall_ms * shape[0] // 1_000]]
    fates, starts, counts, wrong, zeros, muted, is_unheard = play(shape, steps, is_speech).T
    assert np.array_equal(starts, np.cumsum(counts) - counts) and counts.sum() == sum(steps)
    is_written = fates == WRITE
    assert not wrong.any() and np.array_equal(zeros[is_written], muted[is_written]) and SKIP not in fates
    is_checked = is_written & (is_unheard == 0)
    assert np.array_equal(muted[is_checked], counts[is_checked] * is_speech)


@pytest.mark.parametrize(("stall_s", "most_lost_s"), [(0.6, 0), (1.5, 1.1), (5, 4.8)])
def test_it_loses_little_more_than_was_overwritten_and_recovers(play, stall_s, most_lost_s):
    table = play(SHAPES[0], [*[1_000] * 200, int(stall_s * 48_000), *[1_000] * 400], False)
    lost_s = table[table[:, 0] >= LOST, 2].sum() / 48_000
    assert stall_s - 8 * 16_384 / 48_000 <= lost_s <= most_lost_s
    assert not table[-15:, [0, 6]].any()


def test_a_ring_of_two_buffers_is_too_short_to_gate_and_loses_nothing(play):
    table = play((32_000, 2, 49_152), [1_000] * 600, False)
    assert set(table[:, 0]) == {WRITE} and table[:, 6].all() and not table[:, 3].any()
