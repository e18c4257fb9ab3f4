"""A model whose scores can be worked out by hand, and sound to try it on."""

import numpy as np

from aru.audio.samples import AudioFormat, Encoding
from aru.audio.source import Source
from aru.audio.windows import HOP_SAMPLES, WINDOW_SAMPLES, window_count
from aru.model.interface import SPEECH_THRESHOLD, Call, Verdict
from aru.model.model_file import ModelFile


class Loudness:
    """Scores a window by its peak, and never hears speech."""

    def __init__(self, label="bird"):
        self.file = ModelFile("loudness", "loudness", 0.25, (500, 7000), label, {SPEECH_THRESHOLD: 0.75})

    def scorer(self):
        return _Scorer()


class _Scorer:
    def __init__(self):
        self.held = np.empty(0, np.float32)
        self.samples = self.windows = 0

    def push(self, samples):
        self.held = np.concatenate([self.held, samples])
        self.samples += len(samples)
        return self._score(max(0, (len(self.held) - WINDOW_SAMPLES) // HOP_SAMPLES + 1))

    def finish(self):
        return self._score(window_count(self.samples) - self.windows)

    def _score(self, count):
        windows = [self.held[i * HOP_SAMPLES :][:WINDOW_SAMPLES] for i in range(count)]
        self.held = self.held[count * HOP_SAMPLES :]
        self.windows += count
        return [Verdict(min(1.0, self.peak(each)), speech=self.speech(each)) for each in windows]

    def peak(self, window):
        return float(np.abs(window).max())

    def speech(self, _window):
        return 0.0


class Talk(Loudness):
    """Scores speech by the depth of a window's lowest sample, which `say` brings to the threshold."""

    def __init__(self, delay_windows=0):
        super().__init__()
        self.delay_windows = delay_windows
        self.scorers = 0

    def scorer(self):
        self.scorers += 1
        return _TalkScorer(self.delay_windows)


class _TalkScorer(_Scorer):
    def __init__(self, delay_windows):
        super().__init__()
        self.delay_windows, self.late = delay_windows, []

    def push(self, samples):
        self.late += super().push(samples)
        ready = max(0, len(self.late) - self.delay_windows)
        verdicts, self.late = self.late[:ready], self.late[ready:]
        return verdicts

    def finish(self):
        return self.late + super().finish()

    def peak(self, window):
        """Speech is no bird."""
        return max(0.0, float(window.max()))

    def speech(self, window):
        return -float(window.min())


def say(sound, spans_s, rate_hz=16_000, channel=1):
    """A copy in which `Talk` hears speech during each span."""
    sound = sound.copy()
    for start_s, end_s in spans_s:
        sound[round(start_s * rate_hz) : round(end_s * rate_hz), channel - 1] = -0.75
    return sound


def tones(length_s, spans_s, rate_hz=16_000, channels=1):
    """Faint noise that differs in every sample, with a loud tone in the first channel during each span."""
    sound = np.random.default_rng(0).uniform(-0.02, 0.02, (round(length_s * rate_hz), channels))
    for start_s, end_s in spans_s:
        part = sound[round(start_s * rate_hz) : round(end_s * rate_hz), 0]
        part += 0.5 * np.sin(2 * np.pi * 1_000 * np.arange(len(part)) / rate_hz)
    return sound


def pcm16(sound):
    return (sound * 2**15).astype(np.int16)


def source_of(samples, rate_hz=16_000, block_frames=4_000, name="tones.wav", start=None):
    blocks = (samples[at : at + block_frames] for at in range(0, len(samples), block_frames))
    return Source(name, AudioFormat(rate_hz, samples.shape[1], Encoding.PCM_16), blocks, start)


class Targets(Loudness):
    """Names a window by its peak, and gives it one call."""

    LOUD = "a bittern, whose name is so much longer than the first that it needs room"

    def scorer(self):
        return _NamingScorer()


class _NamingScorer(_Scorer):
    def _score(self, count):
        verdicts = []
        for index, (peak, *_) in enumerate(super()._score(count), self.windows - count):
            label = Targets.LOUD if peak > 0.7 else "=wren"
            call = Call(index / 2 + 0.1, index / 2 + 0.2, label, peak)
            verdicts.append(Verdict(peak, label, (call,), speech=0.0))
        return verdicts
