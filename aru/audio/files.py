"""A recording on disk as a source."""

import logging
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import BinaryIO

from aru.audio import triggered, wav
from aru.audio.decoded import Decoded, open_decoded
from aru.audio.metadata import read_metadata
from aru.audio.samples import AudioFormat, Samples
from aru.audio.source import Source, Stopped, never
from aru.audio.start_time import in_zone, start_time
from aru.errors import AruError

log = logging.getLogger(__name__)


@contextmanager
def open_file(path: Path, stopped: Stopped = never, zone: tzinfo | None = None) -> Iterator[Source]:
    """The zone is for a recording that has a time and no zone of its own."""
    with ExitStack() as stack:
        try:
            _check_is_file(path)
            file = stack.enter_context(path.open("rb"))
            layout = wav.read_layout(file)
            if layout and layout.audio:
                source = _plain(path, file, layout.audio, layout)
            elif layout and layout.runs_on:
                mended = wav.Mended(file, layout)
                source = _coded(path, stack.enter_context(open_decoded(path, mended)), layout)
            else:
                source = _coded(path, stack.enter_context(open_decoded(path)), layout)
        except OSError as error:
            raise AruError(f"Cannot read {path}: {error.strerror}. Check the path and the card.") from error
        except ValueError as error:
            raise AruError(
                f"{path} is not audio that aru can read ({error}). "
                "Copy it from the card again, or convert it to WAV."
            ) from error
        yield replace(source, blocks=_checked(source, stopped), start=in_zone(source.start, zone))


def _plain(path: Path, file: BinaryIO, audio: AudioFormat, layout: wav.Layout) -> Source:
    gaps = triggered.find_gaps(file, path.name, layout)
    frames = layout.data_bytes // audio.frame_bytes + triggered.added_frames(gaps)
    _notice(path, frames / audio.rate_hz, layout.is_cut_short, layout.runs_on)
    start = start_time(layout.guano, layout.comment, path.name)
    blocks = triggered.expanded_blocks(file, audio, layout, gaps)
    return Source(
        str(path), audio, blocks, start, frames, metadata=read_metadata(layout.guano, layout.comment)
    )


def _coded(path: Path, sound: Decoded, layout: wav.Layout | None) -> Source:
    def blocks() -> Iterator[Samples]:
        frames = 0
        for block in sound.blocks():
            frames += len(block)
            yield block
        is_cut_short = sound.is_cut_short or bool(layout and layout.is_cut_short)
        _notice(path, frames / sound.audio.rate_hz, is_cut_short, bool(layout and layout.runs_on))

    # FLAC has no chunk for GUANO, so clips carry it as their comment.
    guano = (layout and layout.guano) or sound.comment
    start, metadata = start_time(guano, sound.comment, path.name), read_metadata(guano, sound.comment)
    return Source(str(path), sound.audio, blocks(), start, sound.frames, metadata=metadata)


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
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise AruError(f"{path} is not a regular file. Give a WAV stream on standard input, as '-'.")
    if not status.st_size:
        raise AruError(f"{path} is empty. Check the recorder's card and battery.")
