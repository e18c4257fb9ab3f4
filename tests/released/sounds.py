"""The synthetic audio that the released files were made from and scored on. It must never change."""

import numpy as np

RATE_HZ = 16_000
CALL_S = 0.2


def sweeps_in_hiss(seed, duration_s, starts_s):
    # NumPy promises that RandomState, unlike Generator, gives the same numbers in every version.
    rng = np.random.RandomState(seed)
    samples, count = rng.normal(0, 0.003, round(duration_s * RATE_HZ)), round(CALL_S * RATE_HZ)
    for start_s in starts_s:
        phase = 2 * np.pi * np.cumsum(np.linspace(2500, 4000, count) * rng.uniform(0.9, 1.1)) / RATE_HZ
        first = round(start_s * RATE_HZ)
        samples[first : first + count] += 10 ** rng.uniform(-2.3, -1) * np.hanning(count) * np.sin(phase)
    return np.round(samples * 2**15).astype(np.int16)


def probe():
    return sweeps_in_hiss(100, 12.3, (1.1, 1.6, 4.4, 7.0, 7.4, 7.8, 11.2))
