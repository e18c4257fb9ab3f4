"""The public recordings that the shipped models learn from, and how often each kind comes up."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording
from aru.labels.splitting import hold_out
from aru.training.clips import TrainingClip, load_clips
from aru.training.speech import SYNTHESISED, synthesised_speech, with_speech_truth
from aru.training.stage_cache import Stage, side_by_side

# Each set is divided for validation on its own, so that adding one leaves earlier models fit to compare with.
FOLDER_SETS = (("nips4b", "birds", "world", "esc50", "other", "park", "wild"), ("night", "voices", "animals"))
SEED = 0
# No model learns from this share of the recordings. The thresholds are chosen on it.
VALIDATION_SHARE = 0.15
UTTERANCES = 200

# A recorder never hears these, and many sound like a duck or a rail.
_INDOORS = (
    *("breathing", "brushing_teeth", "can_opening", "clapping", "clock_alarm", "clock_tick", "coughing"),
    *("crying_baby", "door_wood_creaks", "door_wood_knock", "drinking_sipping", "glass_breaking"),
    *("hand_saw", "keyboard_typing", "laughing", "mouse_click", "sneezing", "snoring", "toilet_flush"),
    *("vacuum_cleaner", "washing_machine"),
)
# Outdoor sounds come up more often, and those most like birds come up most.
EMPHASIS = {
    "crickets": 5.0,
    "frog": 10.0,
    "summer-night": 3.0,
    **dict.fromkeys(("rain", "wind", "water_drops", "insects"), 2.0),
    **dict.fromkeys(("cicadas", "dog", "sheep", "cow", "footsteps", "church_bells", "train"), 1.5),
    **dict.fromkeys(("chainsaw", "siren", "mammal"), 1.5),
    # The park clips are model-labelled, and their "none" can hold faint birds.
    "none": 0.7,
    "pig": 0.5,
    SYNTHESISED: 0.3,
    **dict.fromkeys(_INDOORS, 0.25),
}
# Most recordings are of songbirds. Birds with these names sound quite unlike them, and come up more often.
_OTHER_VOICES = re.compile(
    "(goose|duck|mallard|merganser|eider|goldeneye|teal|swan|wigeon|gadwall|pintail|shoveler|owl|owlet|crow"
    "|raven|rook|magpie|jay|heron|bittern|egret|stork|ibis|pigeon|dove|cuckoo|coucal|nightjar|hawk|eagle|kite"
    "|buzzard|falcon|harrier|kestrel|gull|tern|penguin|albatross|cormorant|grebe|coot|crake|rail|hen|crane"
    "|pheasant|partridge|quail|grouse|hornbill|toucan|parrot|parakeet|macaw|cockatoo|kingfisher|woodpecker"
    "|barbet|lapwing|plover|sandpiper|godwit|curlew|bufflehead|fowl|rooster|booby|gannet|francolin|shelduck)$",
    re.IGNORECASE,
)
_OTHER_VOICE_EMPHASIS = 3.0


def is_other_voice(recording: LabelledRecording) -> bool:
    return recording.has_bird and bool(_OTHER_VOICES.search(recording.label))


def _emphasis(recording: LabelledRecording) -> float:
    return _OTHER_VOICE_EMPHASIS if is_other_voice(recording) else EMPHASIS.get(recording.label, 1.0)


def split_recordings(data: Path) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """The `train` rows: those that the models learn from, and those held out for validation."""
    rest, held_out = [], []
    for folders in FOLDER_SETS:
        recordings = read_labelled([data / folder for folder in folders], split="train")
        own_rest, own_held_out = hold_out(recordings, VALIDATION_SHARE, SEED)
        rest += own_rest
        held_out += own_held_out
    return rest, held_out


def training_clips(recordings: list[LabelledRecording]) -> list[TrainingClip]:
    """The recordings' clips, with synthesised voices, before their labels are mended."""
    halves = side_by_side(load_clips, (recordings[::2], recordings[1::2]))
    clips = [with_speech_truth(clip) for half in halves for clip in half]
    clips += synthesised_speech(np.random.default_rng(SEED), UTTERANCES)
    return [replace(clip, emphasis=_emphasis(clip.recording)) for clip in clips]


def clips_stage(recordings: list[LabelledRecording]) -> Stage[list[TrainingClip]]:
    """Keyed by the recordings' sound and labels, wherever they lie."""
    digest = hashlib.sha256()
    for recording in recordings:
        digest.update(repr((recording.has_bird, recording.events, recording.label)).encode())
        digest.update(recording.path.read_bytes())
    return Stage(digest.hexdigest(), lambda: training_clips(recordings))
