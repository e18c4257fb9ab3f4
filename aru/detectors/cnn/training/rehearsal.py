"""Sounds made by code, on which a model is held to its earlier answers while it is fine-tuned.

A site's labels cover few of the sounds that a model knows. Taught on those alone, it forgets the rest.
"""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from aru.audio.windows import RATE_HZ
from aru.labels.recording import BIRD, NO_BIRD, Recording
from aru.training import effects
from aru.training.clips import NO_SPEECH, Clip
from aru.training.prominence import FRAME_SAMPLES
from aru.training.scenes import SCENE_FRAMES, SCENE_SAMPLES, SceneMixer
from aru.training.synthetic import coloured_noise

CLIPS = 400
_SYNTHETIC = Recording(Path("synthetic"), has_bird=True)


def rehearsal_mixer(seed: int) -> SceneMixer:
    """Its truth only guides the mixing. The earlier model says what counts as a bird."""
    rng = np.random.default_rng(seed)
    return SceneMixer([_phrase(rng, is_song=index % 2 == 0) for index in range(CLIPS)])


def _phrase(rng: Generator, is_song: bool) -> Clip:
    if is_song:
        pitch_hz = rng.uniform(400, 1500) if rng.random() < 0.25 else rng.uniform(1500, 7200)
        sounds = [_note(rng, pitch_hz, rng.choice([0.02, 0.3, 0.7])) for _ in range(rng.integers(1, 5))]
    else:
        pitch_hz = 10 ** rng.uniform(1.9, 2.9)
        voiced = rng.random()
        sounds = [
            _note(rng, pitch_hz, rng.uniform(0.8, 0.98)) if rng.random() < voiced else _burst(rng)
            for _ in range(rng.integers(1, 7))
        ]
    phrase, gap_s = np.zeros(SCENE_SAMPLES + RATE_HZ), 10 ** rng.uniform(-2, -0.1)
    start = int(rng.integers(RATE_HZ))
    while start < SCENE_SAMPLES:
        sound = sounds[rng.integers(len(sounds))]
        phrase[start : start + len(sound)] = sound / np.abs(sound).max() * rng.uniform(0.4, 1)
        start += len(sound) + int(gap_s * rng.uniform(0.6, 1.6) * RATE_HZ)
    phrase = phrase[:SCENE_SAMPLES]
    sounding = np.abs(phrase).reshape(SCENE_FRAMES, FRAME_SAMPLES).max(axis=1) > 0.05
    samples = phrase + coloured_noise(rng, SCENE_SAMPLES) * 10 ** rng.uniform(
        -3 + is_song * 1.5, is_song * 0.4
    )
    truth = np.where(sounding & is_song, BIRD, NO_BIRD).astype(np.int8)
    return Clip(samples.astype(np.float32), truth, np.full_like(truth, NO_SPEECH), _SYNTHETIC)


def _note(rng: Generator, pitch_hz: float, brightness: float) -> np.ndarray:
    samples = int(10 ** rng.uniform(-1.6, -0.25) * RATE_HZ)
    progress = np.linspace(0, 1, samples)
    turns = rng.normal(0, rng.uniform(0.02, 0.3), rng.integers(2, 6))
    warble = np.sin(2 * np.pi * rng.uniform(20, 150) * np.arange(samples) / RATE_HZ) * rng.choice([0, 0, 0.1])
    octaves = np.interp(progress, np.linspace(0, 1, len(turns)), turns) + warble
    contour_hz = np.minimum(pitch_hz * 2**octaves, 7700)
    phase = (2 * np.pi * np.cumsum(contour_hz) / RATE_HZ).astype(np.float32)
    harmonics = range(1, min(int(7800 / contour_hz.max()), 30) + 1)
    voice = sum(brightness**k * rng.uniform(0.2, 1) * np.sin(k * phase) for k in harmonics)
    return np.asarray(voice * np.sin(np.pi * progress).clip(0) ** 0.7)


def _burst(rng: Generator) -> np.ndarray:
    """A knock, a rustle or a gust."""
    samples = 2 ** int(rng.integers(8, 14))
    progress = np.linspace(0, 1, samples)
    envelope = progress ** rng.uniform(0, 1) * (1 - progress) ** rng.uniform(1, 6)
    return np.asarray(effects.recoloured(rng, coloured_noise(rng, samples), echo_chance=0) * envelope)
