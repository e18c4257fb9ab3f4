"""How much speech reaches the clips, and how much bird sound is muted, beside Silero VAD.

    python -m benchmarks.detection.speech DATA [--clips N]

It prints the table of docs/measurements/speech.md, and without --clips also writes it there. That page says
how to install Piper, Silero and Whisper. `measure` needs none of them.
"""

import argparse
import re
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import soxr

import aru
from aru.audio.windows import RATE_HZ
from tests.testbed.figures import markdown
from tests.testbed.speech import (
    ECHOES,
    LEVELS_DB,
    MIX_RATE_HZ,
    PEOPLE,
    Gate,
    mixtures,
    other_voices,
    read_voices,
    speech_stored,
    spread,
    time_muted,
)

PAGE = Path(__file__).parents[2] / "docs" / "measurements" / "speech.md"
MODELS = ("cnn", "cnn-micro")
DISTANCES = {"close": (), "distant": ECHOES}
# Playing a voice faster raises its formants with its pitch, as a shorter throat does.
CHILD_SPEED = 1.35
TRANSCRIBED_CLIPS = 10
MAX_TOKENS = 60
PIPER_VOICES = (
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
)
SENTENCES = (
    "I left the key under the flower pot behind the garden shed.",
    "She told me that the doctor wants to see her again on Monday.",
    "If we turn left at the bridge we should be home before it rains.",
    "Nobody knows yet that he is going to sell the farm this winter.",
    "Did you remember to bring the sandwiches and a bottle of water?",
    "Please put the dog on the lead, because there are sheep in the next field.",
)


class SileroGate:
    """Silero VAD at 0.5 with margins of 0.5 s, muting the clips of a gate that keeps speech."""

    def __init__(self, unmuted):
        from silero_vad import get_speech_timestamps, load_silero_vad

        self._unmuted = unmuted
        model = load_silero_vad(onnx=True)
        self._find = partial(get_speech_timestamps, model=model, threshold=0.5, speech_pad_ms=500)

    def stored(self, samples):
        stored = self._unmuted.stored(samples)
        for start_s, end_s in self._spans_s(samples, MIX_RATE_HZ):
            stored[round(start_s * MIX_RATE_HZ) : round(end_s * MIX_RATE_HZ)] = 0
        return stored

    def muted_s(self, samples, rate_hz):
        return sum(end_s - start_s for start_s, end_s in self._spans_s(samples, rate_hz))

    def _spans_s(self, samples, rate_hz):
        import torch

        spans = self._find(torch.from_numpy(soxr.resample(samples, rate_hz, RATE_HZ)))
        return [(span["start"] / RATE_HZ, span["end"] / RATE_HZ) for span in spans]


def as_children(voices):
    return [soxr.resample(voice, CHILD_SPEED * MIX_RATE_HZ, MIX_RATE_HZ) for voice in voices]


def piper_voices(clips):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    onnxruntime.set_seed(0)
    voices = []
    for name in PIPER_VOICES[:clips]:
        piper = PiperVoice.load(
            *(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
        )
        for sentence in SENTENCES[:clips]:
            samples = np.concatenate([chunk.audio_float_array for chunk in piper.synthesize(sentence)])
            # The birds are heard alone first, as they would be outdoors.
            samples = np.pad(samples, piper.config.sample_rate // 2)
            voices.append(soxr.resample(samples, piper.config.sample_rate, MIX_RATE_HZ))
    return voices


@cache
def whisper():
    from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

    logging.set_verbosity_error()
    name = "openai/whisper-tiny"
    return WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name)


def words_in(samples):
    if not samples.any():
        return Counter()
    processor, model = whisper()
    # As an eavesdropper would, turn it up first.
    loud = soxr.resample(samples / np.abs(samples).max(), MIX_RATE_HZ, RATE_HZ)
    features = processor(loud, sampling_rate=RATE_HZ, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=MAX_TOKENS)
    return Counter(re.findall(r"[\w']+", processor.batch_decode(tokens, skip_special_tokens=True)[0].lower()))


def words_recovered(gate, pairs, references):
    """In any order, so a common word that Whisper only guesses counts as recovered."""
    heard = (words_in(gate.stored(mixture)) for _, mixture in pairs)
    found = sum((words & reference).total() for words, reference in zip(heard, references, strict=True))
    return found / sum(reference.total() for reference in references)


def figures(data, clips):
    """Each row's name, and how to measure it for a gate."""
    people, readers = read_voices(data, clips, PEOPLE), read_voices(data, clips)
    for distance, echoes in DISTANCES.items():
        yield (
            f"Speech stored: people, {distance}",
            partial(speech_stored, pairs=mixtures(people, data, 0, echoes)),
        )
    kinds = {"readers": readers, "readers pitched as children": as_children(readers)}
    for kind, voices in (kinds | {"Piper's voices": piper_voices(clips)}).items():
        for level, level_db in LEVELS_DB.items():
            pairs = mixtures(voices, data, level_db)
            yield f"Speech stored: {kind}, {level}", partial(speech_stored, pairs=pairs)
    transcribed = spread(readers, TRANSCRIBED_CLIPS)
    references = list(map(words_in, transcribed))
    heard = {level: mixtures(transcribed, data, level_db) for level, level_db in LEVELS_DB.items()}
    for level, pairs in (heard | {"distant": mixtures(transcribed, data, 0, ECHOES)}).items():
        yield (
            f"Words recovered: readers, {level}",
            partial(words_recovered, pairs=pairs, references=references),
        )
    yield (
        "Time muted: birds that are not songbirds",
        partial(time_muted, recordings=other_voices(data, clips)),
    )


def table(data, clips):
    unmuted = Gate(aru.load_model(), "keep")
    gates = {
        "`--speech keep`": unmuted,
        **{f"`{name}`": Gate(aru.load_model(name)) for name in MODELS},
        "Silero VAD": SileroGate(unmuted),
    }
    rows = [[name, *(f"{of(gate):.3f}" for gate in gates.values())] for name, of in figures(data, clips)]
    return markdown(["Share of", *gates], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds the reference data.")
    parser.add_argument("--clips", type=int, help="Try it on this many of each kind, and write nothing.")
    options = parser.parse_args()
    print(measured := table(options.data, options.clips))
    if options.clips is None:
        before, opening, rest = PAGE.read_text(encoding="utf-8").partition("<!-- figures -->\n")
        PAGE.write_text(before + opening + measured + rest[rest.index("\n<!-- end -->") :], encoding="utf-8")


if __name__ == "__main__":
    main()
