"""Draw docs/measurements/day.png: what the default model keeps of a synthetic day.

python -m benchmarks.detection.day_picture
"""

import io
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import aru
from aru.audio import demo

PICTURE = Path(__file__).parents[2] / "docs" / "measurements" / "day.png"
HOURS_ACROSS = 12
TOP_HZ = 9_000
LEVELS_DB = -106, -68
BAR_HZ = -0.13 * TOP_HZ, 0.1 * TOP_HZ
SAMPLES = 10 * demo.DEMO_RATE_HZ
SONGS_BY_HOUR = {4: 1, 5: 7, 6: 9, 7: 4, 8: 2, 9: 1, 11: 1, 17: 1, 19: 2, 20: 3}
RAINY_HOURS, WINDY_HOURS = (1, 13, 14, 15), (11, 12, 13, 16, 17)


def write_hour(folder: Path, hour: int) -> Path:
    """Ten seconds of the demo's weather and songs, as a recorder on a schedule would take them."""
    random = np.random.default_rng(hour)
    sound = demo._wind(random)[:SAMPLES] * (2 if hour in WINDY_HOURS else 0.3)
    sound += random.normal(0, 0.0005, SAMPLES)
    if hour in RAINY_HOURS:
        sound += demo._rain(random)[24 * demo.DEMO_RATE_HZ :][:SAMPLES] * random.uniform(0.5, 1.5)
    for sing in random.choice(list(demo.SONGS.values()), SONGS_BY_HOUR.get(hour, 0)):
        song = demo._among_trees(sing(random), random) * 10 ** random.uniform(-2.2, -1.2)
        sound[random.integers(SAMPLES - len(song)) :][: len(song)] += song
    soundfile.write(path := folder / f"20240501_{hour:02}0000.wav", sound, demo.DEMO_RATE_HZ)
    return path


def draw_hour(axes: Axes, recording: Path, kept_s: list[tuple[float, float]]) -> None:
    samples, rate_hz = soundfile.read(recording)
    low_db, high_db = LEVELS_DB
    axes.specgram(samples, NFFT=512, Fs=rate_hz, noverlap=0, cmap="Greys", vmin=low_db, vmax=high_db)
    length_s = len(samples) / rate_hz
    axes.broken_barh([(0, length_s)], BAR_HZ, color="#f3dcc4", linewidth=0)
    axes.broken_barh([(start, end - start) for start, end in kept_s], BAR_HZ, color="#1b9e77", linewidth=0)
    axes.set(xlim=(0, length_s), ylim=(BAR_HZ[0], TOP_HZ), xticks=[])
    axes.set_yticks([0, 4_000, 8_000], ["0", "4", "8 kHz"])
    axes.set_title(f"{recording.stem[-6:-4]}:00", fontsize=10, pad=3)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=9)


def main(folder: Path) -> None:
    model, recordings = aru.load_model(), [write_hour(folder, hour) for hour in range(24)]
    kept = [[(each.start_s, each.end_s) for each in aru.segments(model, path)] for path in recordings]
    figure = Figure(figsize=(12, 4.2), layout="constrained")
    panels = figure.subplots(len(recordings) // HOURS_ACROSS, HOURS_ACROSS, sharey=True).flat
    for axes, recording, kept_s in zip(panels, recordings, kept, strict=True):
        draw_hour(axes, recording, kept_s)
    figure.legend(
        panels[0].collections, ["Dropped", "Kept"], ncols=2, loc="outside lower right", frameon=False
    )
    figure.savefig(drawn := io.BytesIO(), dpi=130)
    Image.open(drawn).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)
    heard_s = sum(soundfile.info(path).duration for path in recordings)
    print(f"Kept {sum(np.diff(each).sum() for each in kept):g} s of {heard_s:g} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
