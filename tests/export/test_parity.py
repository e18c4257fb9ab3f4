"""The C against the Python, from samples to segments."""

import numpy as np
import pytest
import soundfile
import soxr

from aru.audio.samples import to_floats
from aru.audio.windows import HOP_S
from aru.cost.bench import bench_audio
from aru.export.resampling import resampler
from aru.model.feature_settings import resampling_of
from aru.model.loading import load_model
from aru.pipeline.scoring import score
from tests.export.builds import LARGEST_GAP, PCEN_CNN, SANITISED, each_model
from tests.export.segments import python_segments

SCORE, START, KEEP, END = range(4)
YEAR_S = 366 * 24 * 3600


@pytest.fixture
def events(built):
    def run(name, samples, *settings, rate_hz=32_000):
        return built(name, "c", flags=SANITISED, driver="events.c").run_on(
            samples, f"RATE={rate_hz}", *settings
        )

    return run


def of_kind(kind, rows):
    return rows[rows[:, 0] == kind, 1:4]


def python_scores(name, samples, rate_hz):
    return np.array([window.score for window in score(load_model(name), to_floats(samples), rate_hz)])


def assert_parity(name, machine, scores, samples, rate_hz):
    assert agreement_of(name, machine, scores, python_scores(name, samples, rate_hz), rate_hz) >= 0.99


def agreement_of(name, machine, scores, expected, rate_hz):
    threshold = load_model(name).file.threshold
    assert len(scores) == len(expected)
    assert expected.min() < threshold < expected.max()
    gap, agreement = np.abs(scores - expected), np.mean((scores >= threshold) == (expected >= threshold))
    figures = f"{rate_hz} | {len(gap)} | {gap.mean():.4f} | {gap.max():.3f} | {agreement:.1%}"
    title = "A CNN with PCEN" if name == PCEN_CNN else f"`{name}`"
    print(f"\n| {title} | {machine} | {figures} |")  # a row of docs/measurements/cost.md
    assert gap.mean() <= 0.01 and gap.max() <= LARGEST_GAP
    return agreement


@each_model
@pytest.mark.parametrize("rate_hz", [16_000, 32_000, 48_000])
def test_scores_on_the_host(name, rate_hz, events, recordings):
    samples = recordings(rate_hz)
    assert_parity(
        name, "Host", of_kind(SCORE, events(name, samples, rate_hz=rate_hz))[:, 2], samples, rate_hz
    )


@each_model
@pytest.mark.parametrize(("target", "rate_hz"), [("c", 48_000), ("cortex-m4", 32_000)])
def test_synthetic_sound_scores_as_in_python(name, target, rate_hz, built, synthetic, tmp_path):
    soundfile.write(tmp_path / "a.wav", samples := synthetic(rate_hz), rate_hz)
    assert_parity(name, target, built(name, target).run(tmp_path / "a.wav")[:, 1], samples, rate_hz)


@pytest.mark.parametrize("name", ["cnn-micro", "cnn"])
def test_scores_on_soundscapes_and_cards(name, built, data, tmp_path):
    """Faint birds put far more windows near the threshold than clips do."""
    build, pairs = built(name, "c"), []
    for path in [*sorted(data.glob("soundscapes/*.opus")), *sorted(data.glob("cards/*/*"))]:
        sound, rate_hz = soundfile.read(path, always_2d=True)
        samples = (
            np.round(soxr.resample(sound[:, 0], rate_hz, 32_000) * 2**15)
            .clip(-(2**15), 2**15 - 1)
            .astype(np.int16)
        )
        soundfile.write(tmp_path / "a.wav", samples, 32_000)
        pairs.append([build.run(tmp_path / "a.wav")[:, 1], python_scores(name, samples, 32_000)])
    assert agreement_of(name, "Host, soundscapes and cards", *np.hstack(pairs), 32_000) >= 0.998


@each_model
def test_scores_on_the_emulated_cortex_m4(name, built, recordings, tmp_path):
    soundfile.write(tmp_path / "real.wav", recordings(32_000), 32_000)
    starts_s, scores = built(name, "cortex-m4").run(tmp_path / "real.wav").T
    assert starts_s.tolist() == [index * HOP_S for index in range(len(scores))]
    assert_parity(name, "Cortex-M4, emulated", scores, recordings(32_000), 32_000)


@pytest.mark.parametrize("rate_hz", [32_000, 48_000])
def test_a_recording_of_a_few_bits_loses_nothing(rate_hz, events):
    samples = bench_audio(rate_hz)
    samples = np.round(samples / samples.std() * 3).astype(np.int16)  # -81 dBFS
    scores = of_kind(SCORE, events("cnn-micro", samples, rate_hz=rate_hz))[:, 2]
    assert scores == pytest.approx(python_scores("cnn-micro", samples, rate_hz), abs=0.06)


@pytest.mark.parametrize("rate_hz", [32_000, 48_000])
def test_an_insect_above_the_bands_does_not_fold_into_them(rate_hz, events):
    """It sings 30 dB over the rest, at 8.5 to 9.5 kHz."""
    samples = bench_audio(rate_hz) / 8
    time_s = np.arange(len(samples)) / rate_hz
    song = np.sin(2 * np.pi * 9000 * time_s + 100 * np.sin(10 * np.pi * time_s)) * np.sin(np.pi * time_s) ** 4
    samples = np.round(samples + song * 30 * samples.std() / song.std()).astype(np.int16)
    scores = of_kind(SCORE, events("cnn-micro", samples, rate_hz=rate_hz))[:, 2]
    assert scores == pytest.approx(python_scores("cnn-micro", samples, rate_hz), abs=LARGEST_GAP)


@each_model
@pytest.mark.parametrize("rate_hz", [16_000, 48_000])
def test_a_stream_may_end_anywhere(name, rate_hz, events):
    song, ratio = bench_audio(rate_hz), rate_hz // 16_000
    assert events(name, song[:0], rate_hz=rate_hz).size == 0
    for length in (
        1,
        399,
        400,
        500,
        8_000,
        8_200,
        16_000,
        16_001,
        16_160,
        24_199,
        24_200,
        24_250,
        32_000,
        43_210,
    ):
        samples = song[: length * ratio + ratio // 2]
        windows = of_kind(SCORE, events(name, samples, rate_hz=rate_hz))
        expected = score(load_model(name), to_floats(samples), rate_hz)
        assert windows[:, 2] == pytest.approx([window.score for window in expected], abs=0.03), length
        assert windows[:, 1].tolist() == [round(window.end_s * rate_hz) for window in expected]


@each_model
def test_silence_and_full_scale(name, events):
    """The last sound has the signs of the filter's taps, and so gives the largest sum that there can be."""
    taps = resampler([32_000], resampling_of(load_model(name).file), 50).tables["taps_32000"][0]
    worst = np.where(taps > 0, -(2**15), 2**15 - 1)
    # All that a constant has in the bands is each resampler's own ringing at its ends.
    whole, middle = slice(None), slice(1, -1)
    sounds = [
        (np.zeros(64_000), whole),
        (np.full(64_000, -(2**15)), middle),
        (np.resize(worst, 64_000), whole),
    ]
    for sound, part in sounds:
        samples = sound.astype(np.int16)
        scores = of_kind(SCORE, events(name, samples))[:, 2]
        assert scores[part] == pytest.approx(python_scores(name, samples, 32_000)[part], abs=LARGEST_GAP)


@each_model
def test_block_size_changes_nothing(name, events):
    samples = bench_audio(32_000)
    varied = events(name, samples)
    assert len(of_kind(SCORE, varied)) == 19
    for block in 1, 50_000:
        assert np.array_equal(events(name, samples, f"BLOCK={block}"), varied)


@pytest.mark.parametrize("threshold", [0, 0.7])
def test_segments_are_pythons(threshold, events, synthetic):
    samples = synthetic(32_000)[: 70 * 32_000 + 123]
    rows = events("forest", samples, f"THRESHOLD={threshold}")
    expected = python_segments(of_kind(SCORE, rows)[:, 2], len(samples), threshold)
    assert len(expected) > 1
    assert of_kind(END, rows).tolist() == expected

    at = None
    for kind, start, end, *_ in rows[rows[:, 0] != SCORE]:
        assert (at is None) == (kind == START)
        assert at is None or at == (start if kind == KEEP else end)
        at = None if kind == END else end


def test_a_long_segment_is_cut_as_in_python_and_leaves_no_scrap(events):
    song = np.tile(bench_audio(16_000), 7)
    for length_s, expected_s in (60.5, [60.5]), (61, [60, 1]):
        ends = of_kind(
            END, events("cnn-micro", song[: int(length_s * 16_000)], "THRESHOLD=0", rate_hz=16_000)
        )
        assert ((ends[:, 1] - ends[:, 0]) / 16_000).tolist() == expected_s


@each_model
def test_counters_hold_after_a_year(name, events):
    samples, hop_samples = bench_audio(48_000), 24_000
    # A 32-bit count of samples would also wrap two seconds in.
    skipped_hops = (YEAR_S * 48_000 // 2**32 + 1) * 2**32 // hop_samples - 4
    late = events(name, samples, f"SKIPPED_HOPS={skipped_hops}", rate_hz=48_000)
    late[:, 1:3] -= skipped_hops * hop_samples
    assert np.array_equal(late, events(name, samples, rate_hz=48_000))


@each_model
def test_nothing_else_in_the_state_counts_up(name, built):
    build = built(name, "c", 16_000, flags="-O0", driver="steady.c", speech="keep")
    assert build.run_on(np.zeros(16_000, np.int16)).tolist() == [[0]]


@each_model
def test_without_resampling_most_scores_are_the_same(name, events, synthetic):
    """Tight enough to notice a single feature that has changed on one side."""
    samples = synthetic(16_000)
    scores = of_kind(SCORE, events(name, samples, rate_hz=16_000))[:, 2]
    gaps = np.abs(scores - python_scores(name, samples, 16_000))
    assert np.mean(gaps < 1e-6) > 0.9 and gaps.max() <= 0.05
