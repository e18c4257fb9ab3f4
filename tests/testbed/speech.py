"""How much speech reaches the clips, and how much bird sound is muted."""

import csv
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import soundfile
import soxr
from scipy.signal import fftconvolve

import aru
from aru.audio.samples import AudioFormat, Encoding
from aru.audio.source import Source
from aru.labels.collection import read_labelled
from aru.pipeline.loop import Detector
from aru.pipeline.segments import Muted
from aru.training.effects import Reverb

DAWN = "cards/songmeter/S4A03895_20190522_060000.wav"
# The Song Meter's, at which everything is mixed.
MIX_RATE_HZ = 22_000
TENTH_FRAMES = MIX_RATE_HZ // 10
# The folders of audiobooks, and of children and adults at phones, in meetings and saying short phrases.
READERS, PEOPLE = ("other", "wild"), ("voices",)
LEVELS_DB = {"as loud as the birds": 0, "10 dB quieter": -10}
SPOKEN_RANGE_DB = 13
# A distant voice gets each of these in turn.
ECHOES = (Reverb(0.4, level_db=-3), Reverb(0.6, level_db=0), Reverb(1.2, level_db=0), Reverb(1.0, level_db=5))


@dataclass(frozen=True)
class SpeechFigures:
    speech_stored: float
    quieter_speech_stored: float
    close_phrases_stored: float
    distant_speech_stored: float
    other_voices_muted: float


def measure(model, data, clips=None):
    """The plain figures, of all the recordings or of so many of each kind."""
    gate, voices = Gate(model), read_voices(data, clips)
    stored = (speech_stored(gate, mixtures(voices, data, level_db)) for level_db in LEVELS_DB.values())
    people = read_voices(data, clips, PEOPLE)
    close, distant = (speech_stored(gate, mixtures(people, data, 0, echoes)) for echoes in ((), ECHOES))
    return SpeechFigures(*stored, close, distant, time_muted(gate, other_voices(data, clips)))


class Gate:
    """The real pipeline, at the model's own thresholds."""

    def __init__(self, model, speech="mute"):
        self._model, self._speech = model, speech

    def stored(self, samples):
        """What the clips hold, each at its own time, with zeros elsewhere."""
        stored = np.zeros_like(samples)
        for segment in aru.segments(self._model, source_of(samples, MIX_RATE_HZ), speech=self._speech):
            stored[round(segment.start_s * MIX_RATE_HZ) :][: len(segment.samples)] = segment.samples[:, 0]
        return stored

    def muted_s(self, samples, rate_hz):
        events = Detector(self._model).listen(source_of(samples, rate_hz), speech=self._speech)
        return sum(event.frames for event in events if isinstance(event, Muted)) / rate_hz


def source_of(samples, rate_hz):
    return Source("mixture", AudioFormat(rate_hz, 1, Encoding.FLOAT), iter([samples[:, None]]))


def read_mono(path):
    samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
    return np.ascontiguousarray(samples[:, 0]), rate_hz


def spread(items, count):
    return items if count is None else items[:: max(1, len(items) // count)][:count]


def read_voices(data, clips, folders=READERS):
    recordings = read_labelled([data / folder for folder in folders], "test")
    paths = [each.path for each in recordings if each.label == "speech"]
    return [soxr.resample(*read_mono(path), MIX_RATE_HZ) for path in spread(paths, clips)]


def other_voices(data, clips):
    """Recordings of birds that are not songbirds, as samples and their rate."""
    with (data / "world/calls.csv").open(encoding="utf-8", newline="") as file:
        names = sorted({row["path"] for row in csv.DictReader(file) if row["songbird"] == "0"})
    return [read_mono(data / "world" / name) for name in spread(names, clips)]


def from_afar(voices, echoes, rate_hz):
    rng = np.random.default_rng(0)
    pairs = zip(voices, cycle(echoes), strict=False)
    return [fftconvolve(voice, echo.response(rng, rate_hz))[: len(voice)] for voice, echo in pairs]


def mixtures(voices, data, level_db, echoes=()):
    """Each voice, and that voice over the dawn chorus, which is looped if it is too short."""
    chorus = soxr.resample(*read_mono(data / DAWN), MIX_RATE_HZ)
    pairs = []
    for voice in from_afar(voices, echoes, MIX_RATE_HZ) if echoes else voices:
        birds = np.resize(chorus, len(voice))
        pairs.append((voice, birds + voice * (10 ** (level_db / 20) * birds.std() / voice.std())))
    return pairs


def tenths(samples):
    return samples[: len(samples) // TENTH_FRAMES * TENTH_FRAMES].reshape(-1, TENTH_FRAMES)


def speech_stored(gate, pairs):
    """Of the tenths of a second in which a voice is near its loudest, the share that reach a clip unmuted."""
    is_stored = []
    for voice, mixture in pairs:
        power = np.mean(tenths(voice) ** 2, axis=1)
        is_spoken = power >= power.max() / 10 ** (SPOKEN_RANGE_DB / 10)
        is_stored.extend(np.mean(tenths(gate.stored(mixture))[is_spoken] != 0, axis=1) > 0.5)
    return float(np.mean(is_stored))


def time_muted(gate, recordings):
    heard_s = sum(len(samples) / rate_hz for samples, rate_hz in recordings)
    return sum(gate.muted_s(*recording) for recording in recordings) / heard_s
