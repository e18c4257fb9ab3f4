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


def probe_at(rate_hz):
    """The probe at a higher rate, with a tone at 9 kHz that shows which filter brought it down again."""
    sound = probe() / 2**15
    count = len(sound) * rate_hz // RATE_HZ
    time_s = np.arange(count) / rate_hz
    tone = 0.3 * np.sin(2 * np.pi * 9000 * time_s) * np.sin(np.pi * time_s) ** 32
    return (np.fft.irfft(np.fft.rfft(sound), count) * rate_hz / RATE_HZ + tone).astype(np.float32)
