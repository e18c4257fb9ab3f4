"""From the paths that a user names to the recordings under them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aru.errors import AruError

# A file with one of these is meant to be audio, so it is named if it cannot be read. Any other is tried.
SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au"),
    *(".mp3", ".ogg", ".oga", ".opus", ".m4a", ".wv", ".aac", ".wma", ".ape", ".amr", ".w4v", ".wac", ".sud"),
)
# So is one that begins as audio does. Photographs can begin as an MP4 does, but name another brand.
_AUDIO_START = re.compile(rb"(RIFF|RIFX|RF64).{4}WAVE|fLaC|OggS|.{4}ftyp(M4A|isom|mp4|3gp|qt)", re.DOTALL)
_CONTROL_BYTE = re.compile(rb"[\0-\x08]")
# What a Frontier Labs recorder calls the file in hand, which keeps that name if the power fails.
_UNFINISHED_NAME = "data"
# What Windows hides on every drive. One holds deleted files, and the other cannot be opened.
_WINDOWS_FOLDERS = ("$recycle.bin", "system volume information")


def is_hidden_folder(name: str) -> bool:
    return name.startswith(".") or name.lower() in _WINDOWS_FOLDERS


def find_recordings(
    paths: Iterable[Path], pass_over: Callable[[Path], bool], on_error: Callable[[AruError], None]
) -> list[Path]:
    """Every recording once, in a fixed order. A file that is named outright is taken whatever its suffix."""
    recordings: dict[str, Path] = {}
    for path in paths:
        found = list(_under(path, pass_over, on_error)) if path.is_dir() else [path]
        if not found:
            on_error(AruError(f"There are no recordings in {path}. Name a folder of WAV, FLAC, MP3 or Ogg."))
        for recording in found:
            recordings.setdefault(os.path.realpath(recording), recording)
    return list(recordings.values())


def _under(
    root: Path, pass_over: Callable[[Path], bool], on_error: Callable[[AruError], None]
) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        on_error(AruError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions."))

    visited = set()
    for parent, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        visited.add(os.path.realpath(parent))
        visible = (Path(parent, name) for name in sorted(folders) if not is_hidden_folder(name))
        unvisited = (folder for folder in visible if os.path.realpath(folder) not in visited)
        folders[:] = [folder.name for folder in unvisited if not pass_over(folder)]
        for name in sorted(names):
            # macOS leaves a ._ file of attributes beside each file on a card.
            if not name.startswith("._") and _may_be_audio(path := Path(parent, name)):
                yield path


def _may_be_audio(path: Path) -> bool:
    if path.name.lower().endswith(SUFFIXES) or path.name == _UNFINISHED_NAME:
        return True
    if path.name.startswith("."):
        return False
    # A link that leads nowhere may stand for a whole card.
    return _holds_sound(path) if os.path.exists(path) else path.is_symlink()  # noqa: PTH110


def _holds_sound(path: Path) -> bool:
    if not path.is_file():
        return False
    with suppress(OSError, ValueError), path.open("rb") as file:
        if _AUDIO_START.match(head := file.read(1_024)):
            return True
        if _CONTROL_BYTE.search(head):
            from aru.audio.decoded import open_decoded  # FFmpeg is slow to load, and text does without.

            with open_decoded(file) as sound:
                return next(sound.blocks(), None) is not None
    return False
