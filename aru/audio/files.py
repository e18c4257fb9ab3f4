"""A recording on disk as a source."""

import logging
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from aru.audio import triggered, wav
from aru.audio.metadata import guano_of_tags, read_metadata, time_expansion
from aru.audio.samples import AudioFormat, Samples
from aru.audio.source import Portion, Source, Stopped, never
from aru.audio.start_time import Start, header_time, in_zone, name_time, settled_start
from aru.errors import AruError

if TYPE_CHECKING:
    from aru.audio.decoded import DecodedAudio

# Wildlife Acoustics' own codecs.
_CLOSED_SUFFIXES = (".w4v", ".wac")

log = logging.getLogger(__name__)


@contextmanager
def open_file(path: Path, stopped: Stopped = never, zone: tzinfo | None = None) -> Iterator[Source]:
    """Open a recording. `zone` applies only if it gives a time with no zone of its own."""
    with ExitStack() as stack:
        try:
            _check_is_file(path)
            file = stack.enter_context(path.open("rb"))
            layout = wav.read_layout(file) or _borrowed_layout(path, file)
            if layout and layout.audio:
                source = _plain(path, file, layout.audio, layout)
            elif path.suffix.lower() in _CLOSED_SUFFIXES:
                raise AruError(
                    f"{path} is in a format of Wildlife Acoustics that aru cannot read. "
                    "Convert it to WAV in their Kaleidoscope."
                )
            else:
                from aru.audio.decoded import open_decoded  # FFmpeg is slow to load, and WAV does without.

                sound = stack.enter_context(open_decoded(file, bool(layout and layout.runs_on)))
                source = _coded(path, sound, layout)
        except OSError as error:
            raise AruError(f"Cannot read {path}: {error.strerror}. Check the path and the card.") from error
        except ValueError as error:
            raise AruError(
                f"{path} is not audio that aru can read ({error}). "
                "Copy it from the card again, or convert it to WAV."
            ) from error
        yield replace(source, blocks=_checked(source, stopped), start=in_zone(source.start, zone))


def _borrowed_layout(path: Path, file: BinaryIO) -> wav.Layout | None:
    if layout := wav.borrow_layout(path, file):
        log.warning("%s has lost its header, and is read in the format of the files beside it.", path)
    return layout


def _plain(path: Path, file: BinaryIO, audio: AudioFormat, layout: wav.Layout) -> Source:
    def blocks() -> Iterator[Samples]:
        yield from triggered.expanded_blocks(file, audio, layout, gaps)
        part: wav.Layout | None = layout
        while part and part.next_start:
            file.seek(part.next_start)
            part = wav.read_layout(file)
            if not part or part.audio != audio or triggered.find_gaps(file, path.name, part):
                raise ValueError("a recording in another format is joined to it")
            yield from wav.read_blocks(file, audio, part.start, part.start + part.data_bytes)
        if layout.next_start:
            log.warning("%s is several WAVs joined together. They are read as one.", path)

    gaps = triggered.find_gaps(file, path.name, layout)
    frames = layout.data_bytes // audio.frame_bytes + triggered.added_frames(gaps)
    _notice(path, frames / audio.rate_hz, layout.is_cut_short, layout.runs_on)
    muted, gate_label = triggered.muted_portions(file, layout, gaps), triggered.gate_label(layout)
    portions = sorted([*triggered.skipped_portions(layout, gaps), *muted])
    source = Source(
        str(path), audio, blocks(), frames=frames, gaps=portions, gate_label=gate_label, muted=muted
    )
    return _described(source, path, layout.guano, layout.comment, is_edited="ISFT" in layout.comment)


def _coded(path: Path, sound: "DecodedAudio", layout: wav.Layout | None) -> Source:
    def blocks() -> Iterator[Samples]:
        frames = 0
        for block in sound.blocks():
            frames += len(block)
            yield block
        if layout and layout.next_start:
            raise ValueError("another recording is joined to it")
        _name_holes(path, sound.holes, sound.audio.rate_hz)
        is_cut_short = layout.is_cut_short if layout else sound.is_cut_short
        _notice(path, frames / sound.audio.rate_hz, is_cut_short, bool(layout and layout.runs_on))

    guano = (layout and layout.guano) or guano_of_tags(sound.tags)
    comment = (layout and layout.comment) or " ".join(
        sound.tags.get(key, "") for key in ("comment", "artist")
    )
    source = Source(
        str(path), sound.audio, blocks(), frames=sound.frames, gaps=sound.holes, compression=sound.compression
    )
    return _described(source, path, guano, comment, is_edited="encoder" in sound.tags)


def _described(source: Source, path: Path, guano: str, comment: str, is_edited: bool) -> Source:
    """Add the time and metadata from its headers and name. `is_edited` is whether an editor wrote it."""

    def has_same_header(other: wav.Layout) -> bool:
        return header_time(other.guano, other.comment) == header

    def first_copy() -> str:
        is_copied = is_edited or any(has_same_header(other) for _, other in wav.neighbours_of(path))
        return wav.first_of_run(path, has_same_header) if is_copied else ""

    header, audio = header_time(guano, comment), source.format
    start, conflict = _start_of_part(path, header) or settled_start(header, path.name, first_copy)
    rate_hz = round(audio.rate_hz * time_expansion(guano, (source.frames or 0) / audio.rate_hz))
    metadata = read_metadata(guano, comment, path.name)
    return replace(
        source,
        format=replace(audio, rate_hz=rate_hz),
        start=start,
        start_conflict=conflict,
        metadata=metadata,
    )


def _start_of_part(path: Path, header: datetime | None) -> Start | None:
    """The start of a split part, named TIME_001. With no other parts beside it, that is milliseconds."""
    stem, _, number = path.stem.rpartition("_")
    if not (number.isascii() and number.isdigit() and len(number) == 3 and (named := name_time(stem))):
        return None
    if header and header.replace(tzinfo=None, microsecond=0) != named.replace(tzinfo=None):
        return None  # It has a header of its own.
    parts = [path.with_stem(f"{stem}_{index:03}") for index in range(max(2, int(number)))]
    if not (parts[0].exists() and parts[1].exists()):
        return None
    first, conflict = settled_start(header, parts[0].name)
    try:
        earlier_s = sum(map(_length_s, parts[: int(number)]))
    except (OSError, RuntimeError):
        return Start(None, "an earlier part is missing or unreadable, so it has no time")
    return Start(first and first + timedelta(seconds=earlier_s), conflict)


def _length_s(path: Path) -> float:
    import soundfile  # Most runs never need it.

    with path.open("rb") as file:
        return float(soundfile.info(file).duration)


def _name_holes(path: Path, holes: list[Portion], rate_hz: int) -> None:
    if holes:
        start_s, end_s = holes[0].start_frame / rate_hz, holes[0].end_frame / rate_hz
        others = f", and in {len(holes) - 1:,} more place{'s' * (len(holes) > 2)}" * (len(holes) > 1)
        log.warning(
            f"{path} is damaged from {start_s:.2f} to {end_s:.2f} s{others}. That time counts as lost, and "
            "the rest is used. Copy it from the card again."
        )


def _checked(source: Source, stopped: Stopped) -> Iterator[Samples]:
    frames = 0
    try:
        for block in source.blocks:
            frames += len(block)
            yield block
            if stopped():
                return
    except (OSError, ValueError) as error:
        raise AruError(
            f"{source.name} is damaged after {frames / source.format.rate_hz:.1f} s ({error}), and the rest "
            "was not scored. Copy it from the card again."
        ) from error
    if not frames:
        raise AruError(f"{source.name} holds no audio. Check the recorder's card and battery.")


def _notice(path: Path, length_s: float, is_cut_short: bool, runs_on: bool) -> None:
    if length_s and (is_cut_short or runs_on):
        fault = "is cut short" if is_cut_short else "is longer than its header says"
        log.warning("%s %s. Using all %.1f s that it holds.", path, fault, length_s)


def _check_is_file(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise AruError(
            f"{path} is a link to {path.readlink()}, which is not there. Plug in its card or drive."
        )
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise AruError(f"{path} is a folder. Give one of the recordings in it.")
    if not stat.S_ISREG(status.st_mode):
        raise AruError(f"{path} is not a regular file. Give a WAV stream on standard input, as '-'.")
    if not status.st_size:
        raise AruError(f"{path} is empty. Check the recorder's card and battery.")
