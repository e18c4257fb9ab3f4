from functools import cache, partial

import numpy as np
import pytest
import soundfile
import soxr

from aru.audio.demo import DEMO_RATE_HZ, soundscape
from aru.audio.samples import to_floats
from aru.training.songs import song_scenes
from aru.training.synthetic import frogs, insects, mimic, siren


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
    return cache(partial(joined_at, sounds))


@pytest.fixture(scope="session")
def synthetic():
    """A minute and a half at a rate: the demo, and faint songs between noises that are like them."""
    rng = np.random.default_rng(0)
    noises = [0.02 * make(rng, 3 * 16_000) for make in (frogs, insects, siren, mimic)]
    songs = [scene.samples * 0.1 / np.abs(scene.samples).max() for scene in song_scenes(rng, 8)]
    sounds = [
        (to_floats(soundscape()[:, 0]), DEMO_RATE_HZ),
        *((sound, 16_000) for sound in (*noises, *songs)),
    ]
    return cache(partial(joined_at, sounds))


def joined_at(sounds, rate_hz):
    joined = np.concatenate([soxr.resample(*sound, rate_hz) for sound in sounds])
    return np.clip(np.round(joined * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
