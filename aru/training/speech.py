"""Where people speak in the training recordings, and more voices, synthesised by espeak-ng."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from aru.audio.windows import RATE_HZ
from aru.errors import AruError
from aru.labels.recording import UNSURE, LabelledRecording
from aru.training.clips import NO_SPEECH, SPEECH, TrainingClip, clips_of
from aru.training.prominence import LABEL_FRAME_SAMPLES

SYNTHESISED = "synthesised speech"
_SPOKEN = ("speech", SYNTHESISED)
# These may hold words, or a voice without words.
_HUMAN = ("Human", "laughing", "crying_baby", "coughing", "sneezing", "coffee-shop", "city", "clapping")
# espeak-ng's Arabic reads numbers differently from run to run, so it is left out.
_LANGUAGES = (
    *("bn", "cmn", "cs", "de", "en", "es", "fi", "fr", "hi"),
    *("hu", "id", "it", "ko", "nl", "pl", "pt", "ru", "sw", "ta", "tr", "vi"),
)
_VOICES = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt4")
_SPOKEN_RANGE_DB = 20


def with_speech_truth(clip: TrainingClip) -> TrainingClip:
    """The clip with its speech labelled. A recording of speech is clean, so its loud frames are the words."""
    recording = clip.recording
    if recording.label in _SPOKEN:
        power = clip.samples.reshape(-1, LABEL_FRAME_SAMPLES).var(axis=1)
        is_loud = power > np.percentile(power, 95) / 10 ** (_SPOKEN_RANGE_DB / 10)
        return replace(clip, speech=np.where(is_loud, SPEECH, UNSURE).astype(np.int8))
    is_human = recording.label in _HUMAN or any(event.label in _HUMAN for event in recording.events or ())
    return replace(clip, speech=np.full_like(clip.speech, UNSURE if is_human else NO_SPEECH))


def synthesised_speech(rng: Generator, utterances: int) -> list[TrainingClip]:
    if not shutil.which("espeak-ng"):
        raise AruError("The shipped models also learn from espeak-ng's voices. Install espeak-ng.")
    return [with_speech_truth(clip) for index in range(utterances) for clip in _utterance(rng, index)]


def _utterance(rng: Generator, index: int) -> list[TrainingClip]:
    """Numbers, which every language reads in its own words, among made-up words."""
    syllables = [start + vowel for start in ("", *"bdfghklmnprstvz") for vowel in "aeiou"]
    words = [
        str(rng.integers(1000)) if rng.random() < 0.4 else "".join(rng.choice(syllables, rng.integers(1, 4)))
        for _ in range(8)
    ]
    text = " ".join(word + rng.choice(["", "", "", ",", "?", "!"]) for word in words)
    options = ["-v", f"{rng.choice(_LANGUAGES)}+{rng.choice(_VOICES)}"]
    options += ["-p", str(rng.integers(20, 100)), "-s", str(rng.integers(120, 220))]
    # Its standard output will not do, since it also prints its complaints there.
    with NamedTemporaryFile(suffix=".wav") as wav:
        subprocess.run(["espeak-ng", "-w", wav.name, *options, text], capture_output=True, check=True)
        samples, rate_hz = soundfile.read(wav.name, dtype="float32")
    recording = LabelledRecording(Path(f"espeak-ng {index}"), has_bird=False, label=SYNTHESISED)
    return list(clips_of(recording, soxr.resample(samples, rate_hz, RATE_HZ)))
