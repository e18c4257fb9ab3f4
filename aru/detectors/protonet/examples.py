"""Read recordings as the loop hears them, and gather what a user gives `aru enroll` into excerpts."""

import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aru.audio.resampling import Resampling
from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.protonet.excerpts import Box, Excerpt, around, around_ignored, of_clip, to_ignore
from aru.detectors.protonet.features import FRAMES_PER_S, MIN_CALL_FRAMES, BandStream, FrameSpan, span_frames
from aru.errors import AruError
from aru.labels.dcase import QUERY, Span
from aru.labels.folder import Folder, is_audio
from aru.labels.timed import read_examples
from aru.model.spectrogram import SILENT_POWER
from aru.pipeline.scoring import blocks_at_model_rate

MAX_CALL_S = 20
MIN_BACKGROUND_S = 0.1
# Each minute takes 6 MB and a fraction of a second.
MAX_IGNORED_S = 30 * 60

# Labels are often drawn a little past the end, and decoders differ in length.
_OVERRUN_S = 0.1
# A search may draw a sound to ignore more loosely than its label does.
_FLANK_S = 0.1


log = logging.getLogger(__name__)


def from_labels(
    audio: Path, table: Path, name: str, targets: Sequence[str], channel: int, needs_background: bool
) -> list[Excerpt]:
    """Labels without text are called `name`. With `targets`, the other labelled sounds are to be ignored."""
    events, bands = read_examples(table, audio), read_bands(audio, channel)
    labels = _spelt_alike(name if event.label in ("", QUERY) else event.label for event in events)
    known = [label for label, event in zip(labels, events, strict=True) if event.kind != "unknown"]
    if not known:
        raise AruError(f"{table} marks no call that is known. Label at least one.")
    chosen = _chosen(targets, known, table)
    boxes, is_free = [], np.ones(len(bands), bool)
    for label, event in zip(labels, events, strict=True):
        if event.kind == "unknown":
            boxes.append(Box(*span_frames(event.start_s, event.end_s), ""))
        elif label in chosen:
            boxes.append(Box(*frames_within((event.start_s, event.end_s), len(bands), table), label))
            _check_call(bands[boxes[-1].first : boxes[-1].end], f"{table}: the call at {event.start_s:g} s")
    for box in boxes:
        is_free[box.first : box.end] = False
    if needs_background and is_free.sum() < MIN_BACKGROUND_S * FRAMES_PER_S:
        raise AruError(
            f"The labels in {table} leave nothing of {audio} as background. "
            "Draw them tightly around the calls, or add a recording without any as --ignore."
        )
    others = [
        span_frames(max(0, event.start_s - _FLANK_S), event.end_s + _FLANK_S)
        for label, event in zip(labels, events, strict=True)
        if label not in chosen
    ]
    clear = [(first, end) for first, end in others if first < len(bands) and is_free[first:end].all()]
    return [*around(bands, boxes, audio.name), *around_ignored(bands, clear, audio.name)]


def from_clips(folder: Path, name: str, targets: Sequence[str], channel: int) -> list[Excerpt]:
    """Each subfolder is a target. Clips outside any are called `name`."""
    paths = {path: path.relative_to(folder) for path in _recordings(folder)}
    labels = _spelt_alike(inner.parts[0] if len(inner.parts) > 1 else name for inner in paths.values())
    chosen = _chosen(targets, labels, folder)
    excerpts: list[Excerpt] = []
    for path, label in zip(paths, labels, strict=True):
        if label in chosen:
            bands = read_bands(path, channel, MAX_CALL_S)
            _check_call(bands, f"The clip {path}")
            excerpts.append(of_clip(bands, label, str(paths[path])))
        else:
            excerpts += to_ignore(read_bands(path, channel), str(paths[path]))
    return excerpts


def ignored(paths: Sequence[Path], channel: int) -> list[Excerpt]:
    recordings = [
        recording for path in paths for recording in (_recordings(path) if path.is_dir() else [path])
    ]
    excerpts: list[Excerpt] = []
    for recording in recordings:
        frames = MAX_IGNORED_S * FRAMES_PER_S // len(recordings)
        if len(bands := read_bands(recording, channel, frames / FRAMES_PER_S)) > frames:
            log.warning("Only the first %.0f s of %s are learned from.", frames / FRAMES_PER_S, recording)
        excerpts += to_ignore(bands[:frames], recording.name)
    return excerpts


def _recordings(folder: Path) -> list[Path]:
    if not (paths := list(filter(is_audio, Folder(folder).files))):
        raise AruError(f"There are no recordings in {folder}. Give a folder of WAV, FLAC, MP3 or Ogg.")
    return paths


def _spelt_alike(labels: Iterable[str]) -> list[str]:
    """Labels that differ only in letter case all get the first spelling."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(label.casefold(), label) for label in labels]


def _chosen(targets: Sequence[str], labels: Sequence[str], source: Path) -> set[str]:
    """The labels that `targets` name, or all."""
    spellings = {label.casefold(): label for label in labels}
    if absent := [target for target in targets if target.casefold() not in spellings]:
        raise AruError(f"{source} has no '{absent[0]}'. Choose from: {', '.join(sorted(set(labels)))}.")
    return {spellings[target.casefold()] for target in targets or labels}


def _check_call(bands: Floats, call: str) -> None:
    if len(bands) < MIN_CALL_FRAMES:
        raise AruError(f"{call} lasts less than {MIN_CALL_FRAMES / FRAMES_PER_S:g} s. Give a whole call.")
    if len(bands) > MAX_CALL_S * FRAMES_PER_S:
        raise AruError(f"{call} lasts more than {MAX_CALL_S} s. Give one call.")
    if bands.max() < 2 * SILENT_POWER:
        raise AruError(f"{call} is silent. Check the recording, and --channel.")


def read_bands(path: Path, channel: int = 1, enough_s: float = math.inf) -> Floats:
    """Reading stops a little after `enough_s`."""
    stream = BandStream()
    batches: list[Floats] = []
    for block in blocks_at_model_rate(path, channel, Resampling.SOXR):
        batches += stream.push(block)
        if stream.samples > (enough_s + 1) * RATE_HZ:
            break
    return np.concatenate([*batches, *stream.finish()])


def frames_within(span: Span, frames: int, table: Path) -> FrameSpan:
    """The frames of a labelled call, which must have a length and lie in its recording."""
    (start_s, end_s), duration_s = span, frames / FRAMES_PER_S
    if end_s <= start_s:
        raise AruError(f"{table}: the label at {start_s:g} s has no length. Draw it over the whole call.")
    if start_s >= duration_s or end_s > duration_s + _OVERRUN_S or frames < MIN_CALL_FRAMES:
        raise AruError(
            f"{table}: the label from {start_s:g} to {end_s:g} s lies outside the audio, which lasts "
            f"{duration_s:g} s. Correct it, or give the recording that it was made on."
        )
    first, end = span_frames(start_s, end_s)
    return min(first, frames - MIN_CALL_FRAMES), min(end, frames)
