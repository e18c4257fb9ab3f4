"""Faint songs and calls made by code, which a model rehearses while it learns to pass over a site's noise.

Faint birds are the first that it would forget, and the bank has too few of them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import fft

from aru.audio.windows import RATE_HZ, Floats
from aru.labels.recording import BIRD, NO_BIRD
from aru.training import effects, synthetic
from aru.training.prominence import LABEL_FRAME_SAMPLES
from aru.training.scenes import SCENE_FRAMES, SCENE_SAMPLES, Scene, laid_over, plain_noise, recoloured

# The least, likeliest and greatest height of a song over its background.
_HEIGHTS_DB = (-2, 6, 30)


def song_scenes(rng: Generator, count: int) -> Iterator[Scene]:
    for _ in range(count):
        scene = plain_noise(_ambience(rng))
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            song = recoloured(rng, _phrase(rng), near_chance=0.5, far_chance=0.2)
            scene = laid_over(song, scene, rng.triangular(*_HEIGHTS_DB) / 10)
        yield replace(scene, samples=effects.recorded(rng, scene.samples))


def _phrase(rng: Generator) -> Scene:
    pitch_hz = 10 ** rng.uniform(2.4, 3.2) if rng.random() < 0.25 else rng.uniform(1500, 7600)
    sounds = [_note(rng, pitch_hz) for _ in range(rng.choice([1, 1, 2, 3, 6]))]
    phrase, gap_s = np.zeros(SCENE_SAMPLES + RATE_HZ, np.float32), 10 ** rng.uniform(-2, 0.1)
    start = int(rng.integers(RATE_HZ))
    while start < SCENE_SAMPLES:
        sound = sounds[rng.integers(len(sounds))]
        phrase[start : start + len(sound)] = sound / np.abs(sound).max() * rng.uniform(0.4, 1)
        start += len(sound) + int((gap_s * rng.uniform(0.6, 1.6) + (rng.random() < 0.08)) * RATE_HZ)
    phrase = phrase[:SCENE_SAMPLES]
    sounding = np.abs(phrase).reshape(SCENE_FRAMES, LABEL_FRAME_SAMPLES).max(axis=1) > 0.05
    truth = np.where(sounding, BIRD, NO_BIRD).astype(np.int8)
    samples = phrase + rng.standard_normal(SCENE_SAMPLES, np.float32) / 1e4
    return replace(plain_noise(samples), truth=truth)


def _note(rng: Generator, pitch_hz: float) -> np.ndarray:
    """A whistle, a tick, a buzz or a hoarse cry."""
    samples = int(10 ** rng.uniform(-1.9, -0.2) * RATE_HZ)
    progress, time_s = np.linspace(0, 1, samples), np.arange(samples) / RATE_HZ
    turns = rng.normal(0, rng.uniform(0.02, 0.35), rng.integers(2, 6))
    warble = np.sin(2 * np.pi * rng.uniform(15, 150) * time_s)
    roughness = np.interp(time_s * 2000, np.arange(2000), rng.standard_normal(2000))
    octaves = np.interp(progress, np.linspace(0, 1, len(turns)), turns)
    octaves += warble * rng.choice([0, 0, 0.05, 0.15]) + roughness * rng.choice([0, 0, 0.03, 0.1, 0.3])
    contour_hz = np.minimum(pitch_hz * 2**octaves, 7800)
    phase = (2 * np.pi * np.cumsum(contour_hz) / RATE_HZ).astype(np.float32)
    harmonics = np.arange(1, 7800 // np.percentile(contour_hz, 90) + 1, dtype=np.float32)
    strengths = rng.choice([0.02, 0.3, 0.7, 1.0]) ** harmonics * rng.uniform(0.1, 1, len(harmonics)) ** 2
    voice = strengths @ np.sin(harmonics[:, None] * phase)
    envelope = np.sin(np.pi * progress ** rng.uniform(0.4, 1.3)).clip(0) ** 0.7
    return np.asarray(voice * envelope * (1 + warble * rng.choice([0, 0, 1])))


def _ambience(rng: Generator) -> Floats:
    """Wind, water and far insects: noise of an uneven spectrum, which swells and fades, with rustles."""
    sound = synthetic.coloured_noise(rng, SCENE_SAMPLES) * _wavering(rng, SCENE_SAMPLES, rng.uniform(0, 3))
    for _ in range(rng.choice([0, 0, 2, 10])):
        samples = 2 ** int(rng.integers(7, 13))
        start = rng.integers(SCENE_SAMPLES - samples)
        rustle = effects.recoloured(rng, synthetic.coloured_noise(rng, samples))
        sound[start : start + samples] += rustle * np.linspace(rng.uniform(0, 3), 0, samples) ** 2
    spectrum = fft.rfft(sound)
    return np.asarray(fft.irfft(spectrum * _wavering(rng, len(spectrum), rng.uniform(0, 9))), np.float32)


def _wavering(rng: Generator, count: int, spread_db: float) -> Floats:
    gains = 10 ** (rng.normal(0, spread_db, rng.integers(3, 30)) / 20)
    return np.interp(np.linspace(0, len(gains) - 1, count), np.arange(len(gains)), gains).astype(np.float32)
