"""Training scenes: birds, noises and speech laid over each other's backgrounds.

Labels are tied to their source's level, codec and bandwidth. Unmixed, a model learns those instead.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import soxr
from numpy.random import Generator

from aru.audio.windows import HOP_SAMPLES, RATE_HZ, Floats
from aru.labels.recording import BIRD, NO_BIRD, UNSURE
from aru.model.spectrogram import BAND_EDGE_BINS, BIN_HZ
from aru.training import effects, synthetic
from aru.training.clips import SPEECH, TrainingClip, Truth, with_labels
from aru.training.effects import Reverb
from aru.training.prominence import LABEL_FRAME_SAMPLES, LABEL_FRAMES_PER_S, leading_band, smooth_bands

SCENE_FRAMES = 3 * LABEL_FRAMES_PER_S
SCENE_SAMPLES = SCENE_FRAMES * LABEL_FRAME_SAMPLES
LABEL_HOP_FRAMES = HOP_SAMPLES // LABEL_FRAME_SAMPLES
# How many octaves slower or faster a sound may be played, which makes another voice of another size.
# Slowed songbirds stand in for the low voices that recordings lack, and quickened adults for children.
_USUAL_OCTAVES, _LOW_OCTAVES, _SPEECH_OCTAVES = (-0.28, 0.24), (-0.9, -0.28), (-0.2, 0.5)
# One species, or one site's noise, must still sound like itself.
_FAITHFUL_OCTAVES = (-0.085, 0.085)
# A sound has drowned unless it has this many times the power of the rest, in its own band.
AUDIBLE_RATIO = 2.5
# Flight calls reach the top of the bands, so they are mostly slowed.
_BRIEF_OCTAVES = (-0.36, 0.08)


@dataclass(frozen=True)
class Scene:
    """Three seconds to train on, with the truth of birds and of speech in each frame."""

    samples: Floats
    truth: Truth
    speech: Truth

    @cached_property
    def bands(self) -> Floats:
        return smooth_bands(self.samples)

    @cached_property
    def leading(self) -> tuple[np.ndarray, np.ndarray]:
        """Indexes each frame's leading band."""
        return np.arange(SCENE_FRAMES), leading_band(self.bands)


def span_truth(
    truth: Truth, span_frames: int = 2 * LABEL_HOP_FRAMES, step_frames: int = LABEL_HOP_FRAMES
) -> Truth:
    """The truth of each window, or of other spans, from that of frames on the last axis."""
    spans = np.lib.stride_tricks.sliding_window_view(truth, span_frames, axis=-1)[..., ::step_frames, :]
    doubt = np.where((spans != NO_BIRD).any(axis=-1), UNSURE, NO_BIRD)
    return np.where((spans == BIRD).sum(axis=-1) >= 2, BIRD, doubt).astype(np.int8)


class _Pool:
    """Clips to draw from. Longer ones, and commoner labels, come up more often, though not in proportion."""

    def __init__(self, clips: Sequence[TrainingClip]) -> None:
        self._clips = clips
        per_label = Counter(clip.recording.label for clip in clips)
        weights = [
            np.sqrt(len(clip.samples))
            * clip.emphasis
            / (max(per_label[clip.recording.label] / 25, 1) ** 0.5 if clip.recording.label else 1)
            for clip in clips
        ]
        self._cumulative = np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(self._clips)

    def draw(self, rng: Generator) -> TrainingClip:
        return self._clips[int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))]


class SceneMixer:
    """Mixes random scenes from labelled clips and synthetic sounds."""

    def __init__(self, clips: Sequence[TrainingClip], is_faithful: bool = False) -> None:
        """If `is_faithful`, sounds keep nearly their own pitch, and do not stand in for other species."""
        self._is_faithful = is_faithful
        self._octaves = _FAITHFUL_OCTAVES if is_faithful else _USUAL_OCTAVES
        labelled = with_labels(clips)
        unspoken = [clip for clip in labelled if SPEECH not in clip.speech and not clip.is_brief]
        brief = [clip for clip in labelled if clip.is_brief]

        def pool(timed: bool, has_bird: bool) -> _Pool:
            kind = (timed, has_bird)
            return _Pool([c for c in unspoken if (c.recording.events is not None, BIRD in c.truth) == kind])

        timed_birds, clip_birds = pool(timed=True, has_bird=True), pool(timed=False, has_bird=True)
        quiet, noises = pool(timed=True, has_bird=False), pool(timed=False, has_bird=False)
        self._birds = [pool for pool in (timed_birds, clip_birds, clip_birds) if pool]
        self._noises = [pool for pool in (quiet, *[noises] * 6) if pool]
        self._backgrounds = [pool for pool in (quiet, noises, noises) if pool]
        self._speakers = _Pool([clip for clip in labelled if SPEECH in clip.speech])
        self._brief_birds, self._brief_noises = (
            _Pool([clip for clip in brief if clip.recording.has_bird == has_bird])
            for has_bird in (True, False)
        )
        recipes: list[tuple[Callable[[Generator], Scene], float]] = [
            (self._bird, 0.39 * bool(self._birds)),
            (self._chorus, 0.015 * bool(self._birds)),
            (self._noise, 0.28 * bool(self._noises)),
            (partial(self._brief, self._brief_birds), 0.06 * bool(self._brief_birds)),
            (partial(self._brief, self._brief_noises), 0.04 * bool(self._brief_noises)),
            (self._mimic, 0.055),
            (self._ticks, 0.02),
            (self._hiss, 0.015),
            (self._fault, 0.02),
            (self._talk, 0.18 * bool(self._speakers)),
        ]
        self._recipes, shares = zip(*recipes, strict=True)
        self._chances = np.divide(shares, sum(shares))

    def scene(self, rng: Generator) -> Scene:
        scene: Scene = self._recipes[rng.choice(len(self._recipes), p=self._chances)](rng)
        if rng.random() < 0.06:
            scene = _band_limited(rng, scene)
        return replace(scene, samples=effects.recorded(rng, scene.samples))

    def _bird(self, rng: Generator) -> Scene:
        return self._varied(rng, _draw(rng, self._birds), low_chance=0.2)

    def _noise(self, rng: Generator) -> Scene:
        return self._varied(rng, _draw(rng, self._noises), low_chance=0.08)

    def _chorus(self, rng: Generator) -> Scene:
        voices = [_excerpt(rng, _draw(rng, self._birds), self._octaves) for _ in range(rng.integers(3, 7))]
        samples = np.sum([voice.samples / np.sqrt(voice.bands.mean()) for voice in voices], 0)
        return Scene(samples, either([v.truth for v in voices]), either([v.speech for v in voices]))

    def _brief(self, pool: _Pool, rng: Generator) -> Scene:
        """A brief clip, somewhere in noise like its own. Looped, it would be a rhythm that it never had."""
        clip, octaves = pool.draw(rng), self._octaves if self._is_faithful else _BRIEF_OCTAVES
        speed = float(2 ** rng.uniform(*octaves)) if rng.random() < 0.6 else 1.0
        sound = soxr.resample(clip.samples, RATE_HZ * speed, RATE_HZ, "MQ")
        frames = len(sound) // LABEL_FRAME_SAMPLES
        first, truth = int(rng.integers(SCENE_FRAMES - frames)), np.full(SCENE_FRAMES, NO_BIRD, np.int8)
        truth[first : first + frames] = clip.truth[(np.arange(frames) * speed).astype(int)]
        # A background that is a little off must not matter, or the seam would pass for a call.
        background = effects.own_background(rng, sound, SCENE_SAMPLES, 2 ** int(rng.integers(7, 10)))
        background *= 10 ** rng.uniform(-0.08, 0.08)
        samples = effects.faded_into(
            background, sound, first * LABEL_FRAME_SAMPLES, under=int(rng.integers(2))
        )
        scene = replace(plain_noise(samples), truth=truth)
        if rng.random() < 0.5:
            scene = recoloured(rng, scene, near_chance=0.15, far_chance=0)
        return self._over_background(rng, scene) if rng.random() < 0.3 else scene

    def _mimic(self, rng: Generator) -> Scene:
        scene = plain_noise(synthetic.mimic(rng, SCENE_SAMPLES))
        if rng.random() < 0.15:
            return _in_hiss(rng, scene, rng.uniform(0, 45))
        return self._over_background(rng, recoloured(rng, scene, near_chance=0.5, far_chance=0.2))

    def _ticks(self, rng: Generator) -> Scene:
        """Ticks have no echo. They also lie under birds, so that they say nothing of what else is there."""
        ticks, luck = plain_noise(synthetic.ticks(rng, SCENE_SAMPLES)), rng.random()
        if luck < 0.6:
            return _in_hiss(rng, ticks, rng.uniform(-15, 40))
        if luck < 0.85 or not self._birds:
            return self._over_background(rng, recoloured(rng, ticks, near_chance=0, far_chance=0))
        return laid_over(self._bird(rng), ticks, rng.uniform(0.5, 3.2))

    def _hiss(self, rng: Generator) -> Scene:
        return plain_noise(synthetic.hiss(rng, SCENE_SAMPLES))

    def _fault(self, rng: Generator) -> Scene:
        return plain_noise(synthetic.fault(rng, SCENE_SAMPLES))

    def _talk(self, rng: Generator) -> Scene:
        talk = _excerpt(rng, self._speakers.draw(rng), _SPEECH_OCTAVES if rng.random() < 0.5 else (0, 0))
        if rng.random() < 0.25:
            talk = _isolated(rng, talk)
        talk = recoloured(rng, talk, near_chance=0.15, far_chance=0.6)
        luck = rng.random()
        if luck < 0.1:
            return talk
        if luck < 0.4 or not self._birds:
            return self._over_background(rng, talk)
        birds = self._chorus(rng) if luck < 0.6 else _excerpt(rng, _draw(rng, self._birds), self._octaves)
        return _mixed(talk, birds, talk.bands.mean() / birds.bands.mean() * 10 ** rng.uniform(-1.2, 2))

    def _varied(self, rng: Generator, clip: TrainingClip, low_chance: float) -> Scene:
        if rng.random() < 0.15:
            return _excerpt(rng, clip, (0, 0))
        is_low = rng.random() < low_chance and not self._is_faithful
        scene = _excerpt(rng, clip, _LOW_OCTAVES if is_low else self._octaves)
        # Birds and noises have long echoes too, or an echo alone would pass for speech.
        scene = recoloured(rng, scene, near_chance=0.2, far_chance=0.2)
        luck = rng.random()
        # A slowed sound has nothing in its top bands, and the network must not learn to use that.
        if luck < 0.25 and not is_low:
            return scene
        return self._over_background(rng, _isolated(rng, scene) if luck > 0.75 else scene)

    def _over_background(self, rng: Generator, scene: Scene) -> Scene:
        luck = rng.random()
        if luck < 0.05:
            background = plain_noise(synthetic.insects(rng, SCENE_SAMPLES))
        elif luck < 0.22 or not self._backgrounds:
            background = plain_noise(synthetic.coloured_noise(rng, SCENE_SAMPLES))
        else:
            background = _excerpt(rng, _draw(rng, self._backgrounds), self._octaves)
        return laid_over(scene, background, rng.uniform(0.5, 3.2))


def laid_over(scene: Scene, background: Scene, height_bels: float) -> Scene:
    """Mix so that the scene stands `height_bels` over the background, in the bands where its calls are."""
    ratios = scene.bands[scene.leading] / background.bands.mean(axis=0)[scene.leading[1]]
    voiced = _voiced(scene)
    ratio = np.percentile(ratios[voiced], 90) if voiced.any() else np.percentile(ratios, 95)
    return _mixed(scene, background, ratio / 10**height_bels)


def recoloured(rng: Generator, scene: Scene, near_chance: float, far_chance: float) -> Scene:
    """Through another microphone, and perhaps with an echo, in which the truth is unsure."""
    luck = rng.random()
    if luck >= near_chance + far_chance:
        return replace(scene, samples=effects.recoloured(rng, scene.samples))
    echo = Reverb.among_trees(rng) if luck < near_chance else Reverb.from_afar(rng)
    # It has fallen by 20 dB in a third of its time.
    delays = np.arange(int(echo.rt60_s / 3 * LABEL_FRAMES_PER_S) + 1)
    earlier = np.arange(SCENE_FRAMES) - delays[:, None]
    truth, speech = (
        np.where((own == NO_BIRD) & (own[earlier] != NO_BIRD).any(axis=0), UNSURE, own).astype(np.int8)
        for own in (scene.truth, scene.speech)
    )
    return Scene(effects.recoloured(rng, scene.samples, echo), truth, speech)


def idle_scene(rng: Generator) -> Scene:
    """What goes on for minutes or months, so that even a rare false alarm adds up: hiss, ticks or a siren."""
    luck = rng.random()
    if luck < 0.65:
        scene = plain_noise(synthetic.hiss(rng, SCENE_SAMPLES))
    else:
        sound = (synthetic.ticks if luck < 0.85 else synthetic.siren)(rng, SCENE_SAMPLES)
        scene = _in_hiss(rng, plain_noise(sound), rng.uniform(-15, 40))
    return replace(scene, samples=effects.recorded(rng, scene.samples))


def _in_hiss(rng: Generator, scene: Scene, height_db: float) -> Scene:
    return replace(scene, samples=scene.samples + synthetic.hiss(rng, SCENE_SAMPLES) / 10 ** (height_db / 20))


def _draw(rng: Generator, pools: Sequence[_Pool]) -> TrainingClip:
    return pools[int(rng.integers(len(pools)))].draw(rng)


def plain_noise(samples: Floats) -> Scene:
    nothing = np.full(SCENE_FRAMES, NO_BIRD, np.int8)
    return Scene(samples, nothing, nothing)


def _voiced(scene: Scene) -> np.ndarray:
    return np.asarray((scene.truth == BIRD) | (scene.speech == SPEECH))


def _excerpt(rng: Generator, clip: TrainingClip, octaves: tuple[float, float]) -> Scene:
    """A scene's worth of a clip, around one of its labelled frames. A short clip is looped."""
    speed = float(2 ** rng.uniform(*octaves))
    frames = int(SCENE_FRAMES * speed) + 1
    first = int(rng.choice(np.flatnonzero(clip.truth != UNSURE)) - rng.integers(frames))
    if len(clip.truth) >= frames:
        first = min(max(first, 0), len(clip.truth) - frames)
    chosen = (first + np.arange(frames)) % len(clip.truth)
    samples = clip.samples.reshape(-1, LABEL_FRAME_SAMPLES)[chosen].ravel()
    if speed != 1:
        samples = soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ")
    played = chosen[((np.arange(SCENE_FRAMES) + 0.5) * speed).astype(int)]
    return Scene(samples[:SCENE_SAMPLES], clip.truth[played], clip.speech[played])


def _isolated(rng: Generator, scene: Scene) -> Scene:
    """One short stretch alone, since many birds call only once."""
    calls = np.flatnonzero(_voiced(scene))
    centre = rng.choice(calls) if len(calls) else rng.integers(SCENE_FRAMES)
    fade = np.clip((rng.uniform(12, 50) - np.abs(np.arange(SCENE_FRAMES) - centre)) / 6, 0, 1)
    gain = np.interp(np.arange(SCENE_SAMPLES) / LABEL_FRAME_SAMPLES - 0.5, np.arange(SCENE_FRAMES), fade)
    truth, speech = (
        np.where(fade > 0, labels, NO_BIRD).astype(np.int8) for labels in (scene.truth, scene.speech)
    )
    return Scene(scene.samples * gain.astype(np.float32), truth, speech)


def _band_limited(rng: Generator, scene: Scene) -> Scene:
    """The scene through a recorder's high-pass filter, or at a low rate."""
    low_hz, high_hz = (rng.uniform(200, 1500), np.inf) if rng.random() < 0.5 else (0, rng.uniform(3800, 7500))
    call_hz = BAND_EDGE_BINS[scene.leading[1]] * BIN_HZ
    truth = _doubted(scene.truth, (call_hz < low_hz) | (call_hz > high_hz - 200))
    return Scene(effects.band_passed(scene.samples, low_hz, high_hz), truth, scene.speech)


def _mixed(front: Scene, back: Scene, back_power: float) -> Scene:
    """Both scenes at once, with the power of `back` multiplied by `back_power`."""
    front_drowned = front.bands[front.leading] < AUDIBLE_RATIO * back_power * back.bands[front.leading]
    back_drowned = (
        back_power * back.bands[back.leading] < AUDIBLE_RATIO * front.bands[back.leading]
        if _voiced(back).any()
        else False
    )
    return Scene(
        front.samples + np.float32(np.sqrt(back_power)) * back.samples,
        either([_doubted(front.truth, front_drowned), _doubted(back.truth, back_drowned)]),
        either([_doubted(front.speech, front_drowned), _doubted(back.speech, back_drowned)]),
    )


def _doubted(truth: Truth, lost: np.ndarray | bool) -> Truth:
    """Make the truth unsure where a voice can no longer be heard, so it is not trained on either way."""
    return np.where(lost & (truth == BIRD), UNSURE, truth).astype(np.int8)


def either(truths: list[Truth]) -> Truth:
    """The truth of sounds that are heard together."""
    return np.where(np.max(truths, axis=0) == BIRD, BIRD, np.min(truths, axis=0)).astype(np.int8)
