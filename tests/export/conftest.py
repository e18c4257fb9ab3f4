from functools import cache

import numpy as np
import pytest
import soundfile
import soxr


@pytest.fixture(scope="session")
def recordings(data):
    """Two minutes of real audio at a rate: quiet and loud, birds and noise, wide-band and not."""
    patterns = {
        "nips4b/**/*.flac": 12,
        "dcase_bad/wav/*": 4,
        "esc50/*.opus": 6,
        "cards/*/*": 3,
        "park/*.flac": 3,
    }
    sounds = []
    for pattern, count in patterns.items():
        paths = sorted(data.glob(pattern))
        for path in paths[:: len(paths) // count][:count]:
            samples, rate_hz = soundfile.read(path, 5 * soundfile.info(path).samplerate, always_2d=True)
            sounds.append((samples[:, 0], rate_hz))

    @cache
    def at(rate_hz):
        joined = np.concatenate([soxr.resample(*sound, rate_hz) for sound in sounds])
        return np.clip(np.round(joined * 2**15), -(2**15), 2**15 - 1).astype(np.int16)

    return at
