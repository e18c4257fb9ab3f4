"""Decide from the text of a timed label whether it marks a bird. The names and words are in kinds.toml."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from aru.errors import AruError
from aru.labels.recording import Event, SoundKind
from aru.labels.table import WrongTable, read_table

OVERRULING_TABLE = "label-kinds.csv"
_WRITTEN_KINDS: dict[str, SoundKind] = {
    "bird": "bird",
    "unknown": "unknown",
    **dict.fromkeys(("notbird", "notabird", "nobird", "nonbird", "other"), "other"),
}
_BETWEEN_SOUNDS = re.compile(r"[,;+&/]| (?:and|at|behind|by|during|in|near|over|through|under|with) ")


class LabelKinds:
    """Tells a label's kind by the shipped rules, except where the user has overruled them."""

    def __init__(self, overruled: Mapping[str, SoundKind]) -> None:
        self._overruled = {_folded(label): kind for label, kind in overruled.items()}
        self.of = lru_cache(maxsize=4096)(self._of)

    def event(self, start_s: float, end_s: float, label: str, *other_names: str) -> Event:
        return Event(start_s, end_s, label, self.of(label, *other_names))

    def overruling(self, event: Event) -> Event:
        """Apply only the user's rules, to an event whose data set gives its kind."""
        return replace(event, kind=self._overruled.get(_folded(event.label), event.kind))

    def _of(self, label: str, *other_names: str) -> SoundKind:
        """A label that lists several sounds is a bird if any of them is."""
        text = _folded(label)
        if kind := self._listed([text, *map(_folded, filter(None, other_names))]):
            return kind
        if text.startswith("noise:"):
            return "other"
        # Brackets hold a remark, as in "rain (heavy)".
        sounds = filter(None, map(str.strip, _BETWEEN_SOUNDS.split(text.partition("(")[0] or text)))
        kinds = {self._listed([sound]) or _by_its_words(sound) for sound in sounds} or {"bird"}
        return "bird" if "bird" in kinds else "unknown" if "unknown" in kinds else "other"

    def _listed(self, names: list[str]) -> SoundKind | None:
        for name in names:
            if name in self._overruled:
                return self._overruled[name]
        return None if _rules().not_birds.isdisjoint(names) else "other"


def kinds_for(table: Path) -> LabelKinds:
    """The rules for a table, with the user's from its folder and those above. The nearest wins."""
    folders = Path(os.path.normpath(table.absolute())).parents
    paths = (folder / OVERRULING_TABLE for folder in reversed(folders))
    return LabelKinds(
        {label: kind for path in paths if path.is_file() for label, kind in _read(path).items()}
    )


def sound_kind_of(label: str, *other_names: str) -> SoundKind:
    """A label's kind by the shipped rules alone.

    `other_names` are of the same sound, such as a scientific name or a code.
    """
    return _SHIPPED.of(label, *other_names)


def event_from(start_s: float, end_s: float, label: str) -> Event:
    return _SHIPPED.event(start_s, end_s, label)


def _read(path: Path) -> dict[str, SoundKind]:
    try:
        rows = read_table(path, ["label"], ["kind"])
    except WrongTable as error:
        # Raised as an AruError, since a WrongTable would silently skip the folder's label files.
        raise AruError(str(error)) from error
    kinds: dict[str, SoundKind] = {}
    for row in rows:
        if not row.text("label"):
            raise row.error("there is a kind but no label. Fill it in or remove the row.")
        if not (kind := _WRITTEN_KINDS.get(re.sub("[ -]", "", _folded(row.text("kind"))))):
            raise row.error(f"kind is {row.text('kind')!r}. Write bird, not bird or unknown.")
        if kinds.setdefault(_folded(row.text("label")), kind) != kind:
            raise row.error(f"{row.text('label')!r} has another kind above. Keep one.")
    return kinds


class _Rules(NamedTuple):
    not_birds: frozenset[str]
    bird_endings: tuple[str, ...]
    other: re.Pattern[str]
    unknown: re.Pattern[str]


@cache
def _rules() -> _Rules:
    def any_of(words: Iterable[str]) -> str:
        return f"(?:{'|'.join(map(re.escape, words))})"

    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    animal = f"{any_of(data['animals'])}s?(?: {any_of(data['animal_sounds'])})?"
    names = (
        # BirdNET also joins two names, as "Canis lupus_Gray Wolf" and "Canis lupus, Gray Wolf".
        _folded(form)
        for scientific, others in data["birdnet"].items()
        for name in [scientific, *others]
        for form in (name, f"{scientific}_{name}", f"{scientific}, {name}")
    )
    return _Rules(
        not_birds=frozenset(names),
        bird_endings=tuple(data["bird_endings"]),
        other=re.compile(rf"^(no|non|not)\b|\b({animal}|{any_of(data['noises'])})s?$"),
        unknown=re.compile(f"{any_of(data['unknowns'])}( sound)?"),
    )


def _by_its_words(sound: str) -> SoundKind:
    words = " ".join(re.findall(r"[^\W\d]+", sound))
    if "?" in sound or _rules().unknown.fullmatch(words):
        return "unknown"
    return "other" if _rules().other.search(words) and not sound.endswith(_rules().bird_endings) else "bird"


def _folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().replace("_", " ").split())


_SHIPPED = LabelKinds({})
