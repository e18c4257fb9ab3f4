"""Where a recording can still be heard, and the cutting of its drawn windows into clips."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import soundfile

from aru.audio.files import open_file
from aru.audio.finding import find_recordings
from aru.audio.samples import AudioFormat, Samples
from aru.audio.source import Source
from aru.audio.windows import WINDOW_S
from aru.batch.resume import file_record
from aru.errors import AruError
from aru.labels.cover import Cover
from aru.model.loading import shipped_speech_model
from aru.pipeline.channels import ChannelStream
from aru.pipeline.replay import channels_of
from aru.results import guano
from aru.results.audit import DrawnWindow
from aru.results.clips import OPEN_SUFFIX, OpenClip
from aru.results.folder import holds_clips
from aru.results.ledger import Ledger
from aru.results.records import Detection, Recording
from aru.results.store import Store
from aru.survey.audit.sampling import CONTEXT_S, AudibleRecording, context_of
from aru.survey.audit.windows import SLACK_S, read_windows

# The fields that a drawn clip keeps. The rest would tell the listener what the model thought.
_BLIND_GUANO = (
    *("GUANO|Version", "Timestamp", "Samplerate", "Original Filename", "Serial", "Loc Position"),
    *("ARU|Recorder", "ARU|Site", "ARU|Source", "ARU|Recording", "ARU|Offset", "ARU|Channel"),
)
# An excerpt begins this long before its window, so that the speech model can learn the background.
_LEAD_S, _EXCERPT_S = 4, 8
_FIND_AGAIN = "Mount the card, or give their new folder as --sources."

log = logging.getLogger(__name__)


def find_audible(
    store: Store, recordings: Sequence[Recording], sources: Sequence[Path]
) -> list[AudibleRecording]:
    """The recordings whose dropped audio can be heard, in the source or in audit clips. Warns of others."""
    moved: dict[int, Path] = {}
    for path in find_recordings(sources, holds_clips, log.warning):
        now = file_record(path)
        moved |= {
            seen.recording: path
            for seen in store.ledger.files_like(now)
            if seen.fingerprint == now.fingerprint
        }
    audibles = [
        AudibleRecording(recording, moved[recording.recording])
        if recording.recording in moved
        else _audible(store, recording)
        for recording in recordings
    ]
    usable = [audible for audible in audibles if audible.audit_share]
    gone = [
        audible.recording
        for audible in audibles
        if not audible.audit_share and audible.recording.source == "file"
    ]
    unaudited = [
        audible for audible in audibles if not audible.audit_share and audible.recording.source != "file"
    ]
    if gone:
        if len(gone) == len(audibles):
            raise AruError(
                f"The recordings are not where they were, such as {gone[0].origin.path}. {_FIND_AGAIN}"
            )
        log.warning(
            f"Recordings left out of this draw because they are not there: {len(gone):,}, "
            f"such as {gone[0].origin.path}. {_FIND_AGAIN}"
        )
    if unaudited:
        fate = "are left out" if usable else "can give precision but no recall"
        log.warning(
            f"Live runs that kept no audit of what they dropped, and so {fate}: {len(unaudited):,}. "
            "Record with an audit_share above 0."
        )
    chosen = usable or unaudited
    kept = sum(len(store.ledger.detections(window.recording)) for window in chosen if not window.source)
    if missing := kept - sum(len(window.clips) for window in chosen):
        log.warning(f"Segments whose clips are gone, which the audit takes to be like the rest: {missing:,}.")
    return chosen


def stage_clips(store: Store, audible: AudibleRecording, drawn: Sequence[DrawnWindow]) -> list[DrawnWindow]:
    """Cut the drawn windows into clips, which the store's next commit moves into place.

    Gives those that turn out to hold speech, of which nothing is written.
    """
    recording, ledger, spoken = audible.recording, store.ledger, []
    drawn, windows = sorted(drawn, key=lambda window: window.start_s), read_windows(ledger, recording, [])
    run, muted = ledger.run(recording.run), ledger.cover(recording, "muted")
    starts_s = [window.start_s - _LEAD_S for window in drawn]
    if audible.source:
        excerpts = _from_source(ledger, recording, audible.source, starts_s)
    else:
        excerpts = (_from_clips(store.folder.path, audible.clips, start_s) for start_s in starts_s)
    channels = channels_of(ledger.verdicts(recording))
    for window, start_s, (audio, samples) in zip(drawn, starts_s, excerpts, strict=True):
        if run.get("speech") == "mute":
            speech = Cover(muted.within(start_s, start_s + _EXCERPT_S)).shifted(-start_s)
        else:
            speech = _listen_for_speech(audio, samples)
        if speech.seconds(_LEAD_S, _LEAD_S + WINDOW_S) > SLACK_S:
            spoken.append(window)
            continue
        for first_s, end_s in speech.without(Cover([(_LEAD_S, _LEAD_S + WINDOW_S)])).spans:
            samples[round(first_s * audio.rate_hz) : round(end_s * audio.rate_hz)] = 0
        holder = next(
            (row for row in audible.clips if row.start_s <= window.start_s < row.end_s), Detection()
        )
        channel = channels[window.position] if channels else holder.channel
        row = Detection(start_s=window.start_s, timestamp=windows.timestamp(window.position), channel=channel)
        fields = {**guano.describe(row, recording, run), "Samplerate": str(audio.rate_hz)}
        for cell, context_s, keys in (
            (window.clip, 0, _BLIND_GUANO),
            (context_of(window.clip), CONTEXT_S, _BLIND_GUANO[:1]),
        ):
            part = store.folder.staging / f"{window.id}-{context_s}{OPEN_SUFFIX}"
            with closing(OpenClip.create(part, audio, {key: fields[key] for key in keys})) as clip:
                first = (_LEAD_S - context_s) * audio.rate_hz
                clip.write(samples[first:][: round((WINDOW_S + 2 * context_s) * audio.rate_hz)])
                clip.seal()
            ledger.set_pending(cell, store.folder.cell(part))
    return spoken


def _listen_for_speech(audio: AudioFormat, samples: Samples) -> Cover:
    model = shipped_speech_model()
    stream = ChannelStream(model, audio.rate_hz, audio.channels, None, speech_model=model)
    judged = [*stream.push(samples)[1], *stream.finish()[1]]
    return Cover((window.start_s, window.end_s) for window, is_speech in judged if is_speech)


def _audible(store: Store, recording: Recording) -> AudibleRecording:
    ledger = store.ledger
    for seen in ledger.files_of(recording):
        # Cards that are read in turn from one mount can hold the same names.
        is_shared, path = ledger.is_path_shared(seen.path), Path(seen.path)
        with suppress(OSError):
            if _holds(ledger, recording, path) if is_shared else path.is_file():
                return AudibleRecording(recording, path)
    rows = sorted(ledger.detections(recording), key=lambda row: row.start_s)
    return AudibleRecording(recording, None, [row for row in rows if store.folder.holds_clip(row.clip)])


def _holds(ledger: Ledger, recording: Recording, path: Path) -> bool:
    return file_record(path).fingerprint in {seen.fingerprint for seen in ledger.files_of(recording)}


def _from_source(
    ledger: Ledger, recording: Recording, path: Path, starts_s: Sequence[float]
) -> Iterator[tuple[AudioFormat, Samples]]:
    # Other audio could hold speech that nothing has listened for.
    if not _holds(ledger, recording, path):
        raise AruError(f"{path} is not the recording that was scored. Run aru-detect on it, and draw again.")
    with open_file(path) as source:
        audio, length = source.format, _EXCERPT_S * source.format.rate_hz
        firsts = [math.floor(start_s * audio.rate_hz) for start_s in starts_s]
        spans = [(max(0, first), min(first + length, recording.frames)) for first in firsts]
        pieces: Iterator[Samples]
        if _can_seek(path, recording):
            dtype = audio.encoding.dtype.name
            pieces = (soundfile.read(path, end - at, at, dtype=dtype, always_2d=True)[0] for at, end in spans)
        else:
            pieces = _cut(source, spans)
        for first, piece in zip(firsts, pieces, strict=True):
            yield audio, _excerpt(audio, [(max(0, -first), piece)])


def _can_seek(path: Path, recording: Recording) -> bool:
    """Whether a frame's place in the file is its place in time. That spares reading hours for one second."""
    # soundfile cannot open a file whose path is not UTF-8, so that is read through too.
    with suppress(soundfile.LibsndfileError, UnicodeEncodeError):
        info = soundfile.info(path)
        # A damaged FLAC has holes, which only reading it through can place.
        return bool(
            info.subtype.startswith("PCM") and info.format != "FLAC" and info.frames == recording.frames
        )
    return False


def _cut(source: Source, spans: Sequence[tuple[int, int]]) -> Iterator[Samples]:
    """The samples of each span of frames, which must rise, holding little more than one block."""
    held: deque[Samples] = deque()
    held_from = held_to = 0
    for first, end in spans:
        while held_to < end:
            if (block := next(source.blocks, None)) is None:
                raise AruError(
                    f"{source.name} is shorter than when it was scored. Copy it from the card again."
                )
            held.append(block)
            held_to += len(block)
            while held and held_from + len(held[0]) <= first:
                held_from += len(held.popleft())
        yield np.concatenate(held)[first - held_from : end - held_from]


def _from_clips(folder: Path, clips: Sequence[Detection], start_s: float) -> tuple[AudioFormat, Samples]:
    """An excerpt from the clips. It can run from one into the next, if they have one format."""
    pieces: list[tuple[AudioFormat, int, Samples]] = []
    for row in clips:
        if row.start_s < start_s + _EXCERPT_S and row.end_s > start_s:
            with open_file(folder / row.clip) as source:
                rate_hz = source.format.rate_hz
                at = round(row.start_s * rate_hz) - math.floor(start_s * rate_hz)
                piece = source.format, at, np.concatenate(list(source.blocks))
            pieces.insert(0 if row.start_s <= start_s + _LEAD_S + SLACK_S else len(pieces), piece)
    audio = pieces[0][0]
    return audio, _excerpt(audio, [(at, samples) for own, at, samples in pieces if own == audio])


def _excerpt(audio: AudioFormat, pieces: Sequence[tuple[int, Samples]]) -> Samples:
    """Each piece begins at its frame, and the rest is silence."""
    excerpt = np.zeros((_EXCERPT_S * audio.rate_hz, audio.channels), audio.encoding.dtype)
    for at, samples in pieces:
        inside = samples[max(0, -at) : max(0, len(excerpt) - at)]
        excerpt[max(0, at) :][: len(inside)] = inside
    return excerpt
