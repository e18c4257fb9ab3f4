"""The ring gate's answers, against its rules applied to the same detector's windows."""

from typing import NamedTuple

import numpy as np
import pytest

from aru.cost.bench import bench_audio
from aru.detectors.cnn.features import Features
from aru.model.loading import load_model
from tests.export.builds import SANITISED
from tests.export.recording import BUFFER

WAIT = 5
SCORE = 0


class Answers(NamedTuple):
    should_write: np.ndarray
    is_unheard: np.ndarray
    speech_start: np.ndarray
    speech_end: np.ndarray
    arrived: np.ndarray

    @property
    def waits(self):
        return self.arrived - BUFFER * np.arange(1, len(self.arrived) + 1)


@pytest.fixture(scope="module")
def ask(built):
    """Every rate goes through the same export."""

    def run(samples, name="cnn-micro", **settings):
        build = built(name, "c", flags=SANITISED, driver="ring.c")
        rows = build.run_on(samples, *(f"{key}={value}" for key, value in settings.items())).astype(int)
        return Answers(*rows[:, :2].T.astype(bool), *rows[:, 2:].T) if rows.size > 1 else None

    return run


@pytest.fixture(scope="module")
def windows(built):
    def run(samples, rate_hz, name="cnn-micro"):
        rows = built(name, "c", flags=SANITISED, driver="events.c").run_on(samples, f"RATE={rate_hz}")
        return rows[rows[:, 0] == SCORE, 1:5].T

    return run


def songs(rate_hz):
    return np.tile(bench_audio(rate_hz), 3)[:-77]


def overlaps(starts, ends, sample_count):
    """By buffer and stretch."""
    edges = np.append(np.arange(0, sample_count, BUFFER), sample_count)[:, None]
    return (starts < edges[1:]) & (ends > edges[:-1])


@pytest.mark.parametrize("name", ["cnn-micro", "cnn"])
@pytest.mark.parametrize("rate_hz", [16_000, 32_000, 48_000])
def test_it_answers_in_time_with_all_the_padding_that_it_can(name, rate_hz, ask, windows):
    samples, file = songs(rate_hz), load_model(name).file
    starts, ends, scores, _ = windows(samples, rate_hz, name)
    starts, ends = starts[scores >= file.threshold], ends[scores >= file.threshold]
    answers = ask(samples, name, RATE=rate_hz)
    assert len(answers.waits) == -(-len(samples) // BUFFER)
    assert answers.waits[:-1].min() >= 0 and answers.waits.max() <= WAIT * BUFFER
    assert not answers.is_unheard.any()

    features = Features.of(file)
    delay = rate_hz + ((features.margin_frames + 1) * features.framing.step_samples + 20) * rate_hz / 16_000
    possible = min(rate_hz, WAIT * BUFFER - delay)
    assert (possible < rate_hz) == (rate_hz == 48_000)
    least, most = (
        overlaps(starts - lead, ends + rate_hz, len(samples)).any(1) for lead in (possible, rate_hz)
    )
    assert least.any() and not most.all()
    assert (least <= answers.should_write).all() and (answers.should_write <= most).all()


@pytest.mark.parametrize("rate_hz", [16_000, 48_000])
def test_speech_is_marked_from_its_first_sample_in_a_buffer_to_its_last(rate_hz, ask, windows):
    samples = songs(rate_hz)
    starts, ends, _, speech_scores = windows(samples, rate_hz)
    threshold = np.quantile(speech_scores, 0.7) * 1.01
    is_speech = np.zeros(len(samples), bool)
    for start, end in np.column_stack([starts, ends])[speech_scores >= threshold].astype(int):
        is_speech[start:end] = True
    marked = [np.flatnonzero(part) for part in np.split(is_speech, range(BUFFER, len(samples), BUFFER))]
    expected = [(each[0], each[-1] + 1) if len(each) else (0, 0) for each in marked]
    assert len(set(expected)) > 4
    answers = ask(samples, RATE=rate_hz, THRESHOLD=0, SPEECH_THRESHOLD=threshold)
    assert list(zip(answers.speech_start, answers.speech_end, strict=True)) == expected


@pytest.mark.parametrize("block", [1, 4096, BUFFER])
def test_block_size_changes_no_answer(block, ask):
    samples = bench_audio(48_000)
    assert np.array_equal(ask(samples, BLOCK=block)[:4], ask(samples)[:4])


@pytest.mark.parametrize("lag", [BUFFER, 3 * BUFFER, 7 * BUFFER])
def test_a_firmware_that_is_behind_is_told_in_time_to_write(lag, ask):
    answers = ask(bench_audio(48_000), THRESHOLD=2, LAG=lag)
    before_the_end = slice(-WAIT - 1)
    assert answers.should_write[before_the_end].all() and answers.waits.max() <= WAIT * BUFFER
    assert answers.is_unheard[before_the_end].all() == (lag > BUFFER)
    assert not ask(bench_audio(48_000), THRESHOLD=2).should_write.any()


def test_what_it_has_forgotten_is_written(ask):
    answers = ask(songs(48_000), THRESHOLD=2, ASK_FROM=25 * 48_000)
    assert answers.should_write[:20].all() and not answers.should_write[30:].any()


@pytest.mark.parametrize("missed", [128, 100_000])
def test_missed_audio_is_written_and_later_audio_keeps_its_time(missed, ask):
    samples, first = songs(48_000), 6 * 48_000 + 128
    settings = {"THRESHOLD": 0.9}
    answers, whole = (
        ask(samples, MISS_FROM=first, MISS_TO=first + missed, **settings),
        ask(samples, **settings),
    )
    assert answers.waits[:-1].min() >= 0
    assert answers.is_unheard[overlaps(first, first + missed, len(samples)).any(1)].all()
    assert answers.should_write[answers.is_unheard].all()
    apart = ~overlaps(first - 72_000, first + missed + 48_000, len(samples)).any(1)
    assert not answers.is_unheard[apart].any()
    assert np.array_equal(answers.should_write[apart], whole.should_write[apart])
    assert not ask(samples, MISS_FROM=first, MISS_TO=first + missed, THRESHOLD=2).should_write[apart].any()


@pytest.mark.parametrize(
    "settings",
    [
        *({"RATE": rate_hz} for rate_hz in (0, 8_000, 44_100, 64_000, 96_000, 192_000, 250_000, 384_000)),
        *({"WAIT": 4}, {"BUFFER": 0}, {"BUFFER": 200_000}),
    ],
    ids=str,
)
def test_it_refuses_what_it_cannot_serve(settings, ask):
    assert ask(np.zeros(0, np.int16), **settings) is None
