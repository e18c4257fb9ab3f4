"""Labels of many species, read as the truth about a named target."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from aru.errors import AruError
from aru.labels.kinds import sound_kind_of
from aru.labels.recording import Event, LabelledRecording
from aru.model.model_file import ANY_BIRD

Words = tuple[str, ...]

_VOICES = {"alarm", "call", "calls", "drum", "drumming", "flight", "song", "songs"}
_BETWEEN_SOUNDS = re.compile(r"[,;+&/()]| and ", re.IGNORECASE)
_LABELS_SHOWN = 100

log = logging.getLogger(__name__)


def about_targets(
    recordings: Sequence[LabelledRecording], names: Sequence[str], are_chosen: bool, remedy: str
) -> list[LabelledRecording]:
    """The recordings with the targets as their only birds. Other species become sounds to pass over.

    Names that the user has chosen must each match a label. Of a model's own, one is enough.
    """
    if not names or ANY_BIRD in map(str.lower, names):
        return [recording for recording in recordings if not recording.absent]
    present = {
        sound.label for recording in recordings for sound in _sounds(recording) if sound.kind != "unknown"
    }
    birds = {sound.label for recording in recordings for sound in _sounds(recording) if sound.kind == "bird"}
    matches = {name: _labels_of(name, list(present)) for name in names}
    wanted = {label for labels in matches.values() for label in labels}
    if not (wanted or are_chosen or any(birds)):
        log.warning(f"The labels name no species, so any bird in them is taken for '{', '.join(names)}'.")
        return [recording for recording in recordings if not recording.absent]
    if absent := ", ".join(f"'{name}'" for name, labels in matches.items() if not labels):
        if are_chosen or not wanted:
            listed = sorted(filter(None, present), key=lambda label: (label not in birds, label.casefold()))
            more = f" and {len(listed) - _LABELS_SHOWN} more" * (len(listed) > _LABELS_SHOWN)
            shown = ", ".join(listed[:_LABELS_SHOWN]) or "blank"
            raise AruError(f"No label is clearly {absent}. The labels are: {shown}{more}. {remedy}")
        log.warning(f"No label is clearly {absent}, so its detections count as false alarms.")
    log.info(f"Labels taken for the target: {', '.join(sorted(wanted))}.")
    # That a clip lacks one species says nothing of another.
    telling = (r for r in recordings if not r.absent or any(_labels_of(name, [r.absent]) for name in names))
    relabelled = (_relabelled(recording, wanted) for recording in telling)
    return [recording for recording in relabelled if recording]


def _sounds(recording: LabelledRecording) -> Sequence[Event]:
    """A recording's labelled sounds.

    A clip counts as one, and if it has no bird, its label is kept only where that names something other than
    a bird.
    """
    if recording.events is not None:
        return recording.events
    kind = sound_kind_of(recording.label)
    if recording.has_bird:
        return [Event(0, 0, recording.label, "unknown" if kind == "unknown" else "bird")]
    return [Event(0, 0, recording.label if kind == "other" else "", "other")]


def _relabelled(recording: LabelledRecording, wanted: set[str]) -> LabelledRecording | None:
    def retold(sound: Event) -> Event:
        # A bird of no stated species may be the target.
        if sound.kind == "unknown" or (
            sound.kind == "bird" and _bare(_words(sound.label)) in ((), (ANY_BIRD,))
        ):
            return replace(sound, kind="bird" if sound.label in wanted else "unknown")
        return replace(sound, kind="bird" if sound.label in wanted else "other")

    sounds = [retold(sound) for sound in _sounds(recording)]
    if recording.events is not None:
        return replace(
            recording, has_bird=any(sound.kind == "bird" for sound in sounds), events=tuple(sounds)
        )
    return None if sounds[0].kind == "unknown" else replace(recording, has_bird=sounds[0].kind == "bird")


def _labels_of(target: str, labels: Sequence[str]) -> list[str]:
    """The labels that mean a target.

    They have its name, or else its name less the kind of voice, or else the one longer name that ends in it.
    """
    names, words = {label: _names_in(label) for label in labels}, _words(target)
    longer = {name for own in names.values() for name in own if words and name[-len(words) :] == words}
    # "robin" is the European Robin only where there is no other, and "not robin" never is.
    longer = {name for name in longer if name[0] not in ("no", "non", "not")}
    # BirdNET's whole label ends in its common name, and is the same bird.
    longer = {name for name in longer if not any(name != other == name[-len(other) :] for other in longer)}
    for wanted in words, _bare(words), *(longer if len(longer) == 1 else ()):
        joined = "".join(wanted)
        if found := [label for label, own in names.items() if joined and joined in map("".join, own)]:
            return found
    return []


def _names_in(label: str) -> set[Words]:
    sounds = _BETWEEN_SOUNDS.split(label)
    # BirdNET joins a scientific and a common name with an underscore. In `song_thrush` it is only a space.
    halves = [half for sound in sounds if " " in sound.strip() for half in sound.split("_")]
    names = {_words(name) for name in (label, *sounds, *halves)}
    return (names | set(map(_bare, names))) - {()}


def _words(name: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold()))


def _bare(words: Words) -> Words:
    """A name without the kind of voice at its end, such as "song". A Song Thrush keeps its first word."""
    return _bare(words[:-1]) if words and words[-1] in _VOICES else words
