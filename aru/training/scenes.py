"""Training scenes: birds and noises laid over each other's backgrounds.

Labels are tied to their source's level, codec and bandwidth. Unmixed, a model learns those instead.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator

from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.spectrogram import BAND_EDGE_BINS, BIN_HZ
from aru.errors import AruError
from aru.labels.recording import BIRD, NO_BIRD, UNSURE
from aru.training import effects, synthetic
from aru.training.clips import FRAMES_PER_S, FRAMING, HOP_FRAMES, Clip, Truth, over_floor, smooth_bands

SCENE_FRAMES = 3 * FRAMES_PER_S
SCENE_SAMPLES = SCENE_FRAMES * FRAMING.step_samples


@dataclass(frozen=True)
class Scene:
    samples: Floats
    truth: Truth


def span_truth(truth: Truth, span_frames: int = 2 * HOP_FRAMES, step_frames: int = HOP_FRAMES) -> Truth:
    """The truth of each window, or of other spans, from that of frames on the last axis."""
    spans = np.lib.stride_tricks.sliding_window_view(truth, span_frames, axis=-1)[..., ::step_frames, :]
    doubt = np.where((spans != NO_BIRD).any(axis=-1), UNSURE, NO_BIRD)
    return np.where((spans == BIRD).sum(axis=-1) >= 2, BIRD, doubt).astype(np.int8)


class _Pool:
    """Clips to draw from. Longer ones come up more often, though not in proportion."""

    def __init__(self, clips: Sequence[Clip], emphasis: Mapping[str, float]) -> None:
        self._clips = clips
        per_label = Counter(clip.recording.label for clip in clips)
        weights = [
            np.sqrt(len(clip.samples))
            * emphasis.get(clip.recording.label, 1.0)
            / (max(per_label[clip.recording.label] / 25, 1) ** 0.5 if clip.recording.label else 1)
            for clip in clips
        ]
        self._cumulative = np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(self._clips)

    def draw(self, rng: Generator) -> Clip:
        return self._clips[int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))]


class SceneMixer:
    def __init__(self, clips: Sequence[Clip], emphasis: Mapping[str, float] | None = None) -> None:
        """`emphasis` draws the clips of some labels more, or less, often."""

        def pool(timed: bool, has_bird: bool) -> _Pool:
            kind = (timed, has_bird)
            chosen = [c for c in clips if (c.recording.events is not None, BIRD in c.truth) == kind]
            return _Pool([clip for clip in chosen if (clip.truth != UNSURE).any()], emphasis or {})

        timed_birds, clip_birds = pool(timed=True, has_bird=True), pool(timed=False, has_bird=True)
        quiet, noises = pool(timed=True, has_bird=False), pool(timed=False, has_bird=False)
        self._birds = [pool for pool in (timed_birds, clip_birds) if pool]
        self._noises = [pool for pool in (quiet, noises, noises, noises, noises) if pool]
        self._backgrounds = [pool for pool in (quiet, noises, noises) if pool]
        if not self._birds and not self._noises:
            raise AruError("All of the audio is labelled as unknown. Label some as bird or no bird.")

    def scene(self, rng: Generator) -> Scene:
        luck = rng.random()
        if luck < 0.025:
            scene = _bird_free(synthetic.fault(rng, SCENE_SAMPLES))
        elif luck < 0.065:
            chirps = effects.recoloured(rng, synthetic.insects(rng, SCENE_SAMPLES), echo_chance=0.7)
            scene = self._over_background(rng, _bird_free(chirps))
        elif self._birds and luck > 0.985:
            scene = self._chorus(rng)
        elif self._birds and (luck > 0.48 or not self._noises):
            scene = self._varied(rng, _draw(rng, self._birds))
        elif self._noises:
            scene = self._varied(rng, _draw(rng, self._noises))
        else:
            scene = self._varied(rng, _draw(rng, self._birds))
        if rng.random() < 0.06:
            scene = _band_limited(rng, scene)
        return Scene(effects.recorded(rng, scene.samples), scene.truth)

    def _varied(self, rng: Generator, clip: Clip) -> Scene:
        if rng.random() < 0.15:
            return _excerpt(rng, clip, speed=1.0)
        scene = _excerpt(rng, clip, _speed(rng))
        scene = Scene(effects.recoloured(rng, scene.samples, echo_chance=0.25), scene.truth)
        luck = rng.random()
        if luck < 0.3:
            return scene
        return self._over_background(rng, _isolated(rng, scene) if luck < 0.45 else scene)

    def _chorus(self, rng: Generator) -> Scene:
        voices = [_excerpt(rng, _draw(rng, self._birds), _speed(rng)) for _ in range(rng.integers(3, 8))]
        samples = np.sum([voice.samples / np.sqrt(smooth_bands(voice.samples).mean()) for voice in voices], 0)
        any_bird = np.any([voice.truth == BIRD for voice in voices], axis=0)
        return Scene(samples, np.where(any_bird, BIRD, UNSURE).astype(np.int8))

    def _over_background(self, rng: Generator, scene: Scene) -> Scene:
        luck = rng.random()
        if luck < 0.06:
            background = _bird_free(synthetic.insects(rng, SCENE_SAMPLES))
        elif luck < 0.2 or not self._backgrounds:
            background = _bird_free(synthetic.coloured_noise(rng, SCENE_SAMPLES))
        else:
            background = _excerpt(rng, _draw(rng, self._backgrounds), _speed(rng))
        return _overlay(scene, background, snr_db=rng.uniform(5, 35))


def _draw(rng: Generator, pools: Sequence[_Pool]) -> Clip:
    return pools[int(rng.integers(len(pools)))].draw(rng)


def _speed(rng: Generator) -> float:
    """Playing faster or slower makes another voice, of another size."""
    return float(2 ** rng.uniform(-0.28, 0.24))


def _bird_free(samples: Floats) -> Scene:
    return Scene(samples, np.full(SCENE_FRAMES, NO_BIRD, np.int8))


def _excerpt(rng: Generator, clip: Clip, speed: float) -> Scene:
    """A scene's worth of a clip, around one of its labelled frames. A short clip is looped."""
    frames = int(SCENE_FRAMES * speed) + 1
    first = int(rng.choice(np.flatnonzero(clip.truth != UNSURE)) - rng.integers(frames))
    if len(clip.truth) >= frames:
        first = min(max(first, 0), len(clip.truth) - frames)
    chosen = (first + np.arange(frames)) % len(clip.truth)
    samples = clip.samples.reshape(-1, FRAMING.step_samples)[chosen].ravel()
    if speed != 1:
        samples = soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ")
    truth = clip.truth[chosen[((np.arange(SCENE_FRAMES) + 0.5) * speed).astype(int)]]
    return Scene(samples[:SCENE_SAMPLES], truth)


def _isolated(rng: Generator, scene: Scene) -> Scene:
    """One short stretch alone, since many birds call only once."""
    calls = np.flatnonzero(scene.truth == BIRD)
    centre = rng.choice(calls) if len(calls) else rng.integers(SCENE_FRAMES)
    fade = np.clip((rng.uniform(10, 50) - np.abs(np.arange(SCENE_FRAMES) - centre)) / 6, 0, 1)
    gain = np.interp(np.arange(SCENE_SAMPLES) / FRAMING.step_samples - 0.5, np.arange(SCENE_FRAMES), fade)
    truth = np.where(fade > 0, scene.truth, NO_BIRD).astype(np.int8)
    return Scene(scene.samples * gain.astype(np.float32), truth)


def _band_limited(rng: Generator, scene: Scene) -> Scene:
    """Through a recorder's high-pass filter, or at a low rate. Calls outside the band become UNSURE."""
    low_hz, high_hz = (rng.uniform(200, 1500), np.inf) if rng.random() < 0.5 else (0, rng.uniform(3800, 7500))
    call_hz = BAND_EDGE_BINS[over_floor(smooth_bands(scene.samples)).argmax(axis=1)] * BIN_HZ
    lost = (scene.truth == BIRD) & ((call_hz < low_hz) | (call_hz > high_hz - 200))
    truth = np.where(lost, UNSURE, scene.truth).astype(np.int8)
    return Scene(effects.band_passed(scene.samples, low_hz, high_hz), truth)


def _overlay(front: Scene, back: Scene, snr_db: float) -> Scene:
    """The ratio holds in the bands where the front is most prominent. Calls that drown become UNSURE."""
    front_bands, back_bands = smooth_bands(front.samples), smooth_bands(back.samples)
    sounding = front_bands.max(axis=1) > 1e-6 * front_bands.max()
    floor = np.sort(front_bands[sounding], axis=0)[sounding.sum() // 4]
    frames, band = np.arange(SCENE_FRAMES), (front_bands / floor).argmax(axis=1)
    signal = front_bands[frames, band]
    calls = front.truth == BIRD
    ratios = (signal / back_bands.mean(axis=0)[band])[calls if calls.any() else sounding]
    back_power = np.percentile(ratios, 90) / 10 ** (snr_db / 10)

    drowned = calls & (signal < 3 * back_power * back_bands[frames, band])
    truth = np.where(drowned | (~calls & (back.truth != NO_BIRD)), UNSURE, front.truth).astype(np.int8)
    return Scene(front.samples + np.float32(np.sqrt(back_power)) * back.samples, truth)
