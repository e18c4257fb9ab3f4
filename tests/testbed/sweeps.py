"""Synthetic calls in noise, whose times are known exactly."""

import numpy as np
import soundfile

RATE_HZ = 16_000
RISE, FALL, LOW = (2500, 4000), (4000, 2500), (700, 900)


def scene(duration_s, *voices, seed=0):
    """Each voice is a sweep in Hz, and the spans that it sounds in."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.003, round(duration_s * RATE_HZ))
    for sweep_hz, spans in voices:
        for start_s, end_s in spans:
            first, count = round(start_s * RATE_HZ), round((end_s - start_s) * RATE_HZ)
            phase = 2 * np.pi * np.cumsum(np.linspace(*sweep_hz, count) * rng.uniform(0.98, 1.02)) / RATE_HZ
            samples[first : first + count] += (
                rng.uniform(0.03, 0.1) * np.hanning(count) ** 0.3 * np.sin(phase)
            )
    return samples.astype(np.float32)


def spans(first_s, count, length_s=0.2, period_s=0.9):
    return [(first_s + index * period_s, first_s + index * period_s + length_s) for index in range(count)]


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE_HZ)
    return path


def audacity(path, **spans_by_label):
    rows = (f"{start}\t{end}\t{label}\n" for label, each in spans_by_label.items() for start, end in each)
    path.write_text("".join(rows))
    return path


def dcase(path, positives, unknowns=()):
    rows = [(*span, "POS") for span in positives] + [(*span, "UNK") for span in unknowns]
    lines = (f"{path.stem}.wav,{start},{end},{answer}\n" for start, end, answer in rows)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("Audiofilename,Starttime,Endtime,Q\n" + "".join(lines))
    return path
