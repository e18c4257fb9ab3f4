"""Decide from the text of a timed label whether it marks a bird."""

import re
from functools import lru_cache

from aru.labels.recording import Event, Kind

_ANIMALS = (
    "amphibian|bat|bee|bullfrog|cat|cattle|cicada|cow|coyote|cricket|deer|dog|flies|fly|fox|frog|goat|"
    "grasshopper|horse|human|insect|katydid|mammal|monkey|mosquito|people|person|pig|sheep|squirrel|toad|"
    "treefrog"
)
_NOISES = (
    "aeroplane|aircraft|airplane|background|bell|boat|car|chainsaw|engine|false alarm|false positive|"
    "footstep|fp|gunshot|helicopter|hiss|hum|machinery|music|neg|negative|nobird|nocall|noise|nonbird|none|"
    "notbird|other|plane|rain|river|silence|siren|speech|static|storm|stream|talking|thunder|thunderstorm|"
    "tractor|traffic|train|vehicle|voice|water|water drop|wave|wind"
)
# Only the last word counts: a Rain Quail and a Cattle Egret are birds, and so is a chaffinch's rain call.
_OTHER = re.compile(rf"^(no|non|not)\b|\b(({_ANIMALS})s?( (bark|barking|call|chorus|song))?|{_NOISES})s?$")
_UNKNOWN = re.compile(r"(unk|unknown|unsure|uncertain|unidentified|not sure|maybe)( sound)?")
_BETWEEN_SOUNDS = re.compile(r"[,;+&/]| (?:and|at|behind|by|during|in|near|over|through|under|with) ")


def event_from(start_s: float, end_s: float, label: str) -> Event:
    return Event(start_s, end_s, label, kind_of(label))


@lru_cache(maxsize=4096)
def kind_of(label: str) -> Kind:
    """A label that lists several sounds is a bird if any of them is."""
    text = label.lower().replace("_", " ")
    if text.startswith("noise:"):
        return "other"
    # Brackets hold a remark, as in "rain (heavy)".
    sounds = _BETWEEN_SOUNDS.split(text.partition("(")[0] or text)
    kinds = {_kind_of_sound(sound) for sound in sounds if sound.strip()} or {"bird"}
    return "bird" if "bird" in kinds else "unknown" if "unknown" in kinds else "other"


def _kind_of_sound(sound: str) -> Kind:
    words = " ".join(re.findall(r"[^\W\d]+", sound))
    if "?" in sound or _UNKNOWN.fullmatch(words):
        return "unknown"
    return "other" if _OTHER.search(words) else "bird"
