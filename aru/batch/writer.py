"""The loop's events become staged clips and rows."""

import random
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace

from aru import text
from aru.audio.dead_air import Health
from aru.audio.samples import Encoding, to_pcm16
from aru.audio.source import Portion, Source
from aru.audio.windows import HOP_S
from aru.batch.accounts import TimeAccounts, Totals
from aru.batch.score_table import ScoreTable
from aru.batch.settings import RunSetup
from aru.batch.space import Space
from aru.pipeline.loop import Heard, Scored
from aru.pipeline.replay import VerdictPacker
from aru.pipeline.scoring import Window
from aru.pipeline.segments import Muted, SegmentAudio, SegmentEnd
from aru.results import disk, guano
from aru.results.clips import OPEN_SUFFIX, OpenClip, fits_flac
from aru.results.folder import OutputFolder
from aru.results.records import (
    AUDIT_LABEL,
    SCORE_STEPS,
    ClipCoverage,
    Detection,
    Interval,
    PendingRows,
    Recording,
    Scores,
    TimedCall,
)

ProgressEvent = Heard | Scored | Detection

# With the 2 s or so that audio waits for its verdict, this bounds what a power cut can take.
_SYNC_S = 2
_WINDOWS_PER_SAVE = round(60 / HOP_S)


class SourceWriter:
    """Writes one source's results. Rows gather in `found`, and clips take the names that `stems` gives.

    Sound that cannot be heard again has a `save`, which is given the rows as they come. Its clips are synced.
    """

    def __init__(
        self,
        setup: RunSetup,
        recording: Recording,
        source: Source,
        stems: Iterator[str],
        space: Space,
        scores: ScoreTable | None,
        totals: Totals,
        save: Callable[[PendingRows], None] | None = None,
    ) -> None:
        self.found, self.totals = PendingRows(), totals
        self._setup, self._settings = setup, setup.settings
        self._folder = OutputFolder(setup.settings.out)
        audio, clips = source.format, setup.settings.clips
        origin = recording.origin._replace(rate_hz=audio.rate_hz, channels=audio.channels)
        self._recording = recording._replace(origin=origin)
        wants_flac = clips == "flac" or (clips == "auto" and source.compression != "none")
        # A lossy codec decodes to floats, which FLAC cannot hold, and 16 bits are finer than its own errors.
        is_rounded = wants_flac and source.compression == "lossy" and audio.encoding.is_float
        self._clip_audio = replace(audio, encoding=Encoding.PCM_16) if is_rounded else audio
        self._is_flac = wants_flac and fits_flac(self._clip_audio)
        self._source = source
        self._accounts = TimeAccounts(source.format)
        self._stems = stems
        self._space = space
        self._score_table = scores
        self._save = save
        # The segment that is still growing.
        self._row: Detection | None = None
        self._clip: OpenClip | None = None
        self._frames = self._muted_frames = self._synced_frames = self._kept_frames = 0
        self._unsaved_calls_s: float | None = None

    def process(
        self, draw: Callable[[], float] = random.random, verdicts: bytes | None = None
    ) -> Iterator[ProgressEvent]:
        """Run the loop, and yield what a display shows.

        `draw` and `verdicts` are as for `Detector.listen`.
        """
        packer = None if self._save else VerdictPacker()
        source, rate_hz, kept_frames = self._source, self._source.format.rate_hz, 0
        try:
            for event in self._setup.detector.listen(
                source, self._recording.output.audit_share, self._settings.speech, draw, verdicts
            ):
                match event:
                    case Heard():
                        if self._score_table:
                            self._score_table.flush()
                        yield event
                    case Portion():
                        self._account(event)
                    case Health():
                        self._accounts.health = event
                    case Scored(window, flagged, verdict):
                        if packer:
                            packer.add(*verdict)
                        self._note_score(window, flagged)
                        self._note_calls(window)
                        yield event
                    case SegmentAudio():
                        yield from self._keep(event, event.start_s + kept_frames / rate_hz)
                        kept_frames += len(event.samples)
                    case Muted(frames, start_s):
                        self._note_muted(source.base_s + start_s, frames / rate_hz)
                    case SegmentEnd():
                        kept_frames = 0
                        yield from self._finish()
        finally:
            self.found.verdicts = packer.finish() if packer else None
            # A microphone's lost time is in its effort.
            if not source.take:
                self.found.intervals += self._accounts.intervals
            if self._clip:
                self._clip.close()

    def recording(self, is_complete: bool) -> Recording:
        """The recording's row with the totals so far, which must be of this source alone."""
        totals, audio, recording = self.totals, self._source.format, self._recording
        clips: ClipCoverage = "some" if totals.dropped_s else "all"
        return recording._replace(
            origin=recording.origin._replace(size_bytes=self._accounts.frames.total() * audio.frame_bytes),
            time=self._accounts.time()._replace(muted_s=round(totals.muted_s, 7), complete=int(is_complete)),
            output=recording.output._replace(
                kept_s=round(self._kept_frames / audio.rate_hz, 7),
                kept_bytes=self._kept_frames * audio.frame_bytes,
                clips="none" if self._settings.clips == "none" and totals.segments else clips,
            ),
        )

    def _timestamp_at(self, offset_s: float) -> str:
        if take := self._source.take:
            return self._recording.true_timestamp(take.time_at(offset_s))
        return self._recording.timestamp_at(offset_s)

    def _account(self, portion: Portion) -> None:
        audio, frames = self._source.format, portion.end_frame - portion.start_frame
        self._accounts.add(portion)
        if portion.kind in ("heard", "gated"):
            self.totals.heard_s += frames / audio.rate_hz
            self.totals.heard_bytes += frames * audio.frame_bytes
        elif portion.kind == "lost":
            self.totals.lost_s += frames / audio.rate_hz
        else:
            self.totals.skipped_s += frames / audio.rate_hz

    def _note_score(self, window: Window, flagged: bool) -> None:
        found, base_s = self.found, self._source.base_s
        if self._score_table:
            span_s = (base_s + window.start_s, base_s + window.end_s)
            self._score_table.add(self._source.name, *span_s, window.score, flagged)
        if not found.scores:
            found.scores.append(
                Scores(0, base_s + window.start_s, self._timestamp_at(window.start_s), bytearray())
            )
        found.scores[-1].steps.append(bisect_right(SCORE_STEPS, window.score))
        if self._save and len(found.scores[-1].steps) == _WINDOWS_PER_SAVE:
            self._save(found)
            self.found = PendingRows()

    def _note_calls(self, window: Window) -> None:
        self.found.has_targets |= bool(window.label or window.calls)
        for call in window.calls:
            if call.score >= self._setup.detector.threshold:
                self.found.calls.append(
                    TimedCall(
                        start_s=self._source.base_s + call.start_s,
                        end_s=self._source.base_s + call.end_s,
                        timestamp=self._timestamp_at(call.start_s),
                        label=text.one_line(call.label),
                        score=round(call.score, 6),
                        channel=call.channel,
                    )
                )
                self._unsaved_calls_s = self._unsaved_calls_s or window.end_s
        if self._unsaved_calls_s and window.end_s - self._unsaved_calls_s >= _SYNC_S:
            self._save_rows()

    def _note_muted(self, start_s: float, length_s: float) -> None:
        self.totals.muted_s += length_s
        intervals = self.found.intervals
        is_joined = intervals and start_s - intervals[-1].end_s < HOP_S / 2
        first_s = intervals.pop().start_s if is_joined else start_s
        intervals.append(Interval(0, first_s, start_s + length_s, "muted"))

    def _save_rows(self) -> None:
        """Save live detections and calls now. Scores are saved once a minute, which spares the card."""
        if self._save:
            found = self.found
            self._save(PendingRows(found.detections, found.calls, has_targets=found.has_targets))
            found.detections, found.calls, self._unsaved_calls_s = [], [], None

    def _keep(self, kept: SegmentAudio, start_s: float) -> Iterator[Detection]:
        audio = self._source.format
        size_bytes = len(kept.samples) * audio.frame_bytes
        wants_clip = self._settings.clips != "none"
        with_clip = wants_clip and bool(self._clip or not self._row) and self._space.has_room(size_bytes)
        if self._clip and not with_clip:
            # The clip ends where the room does, and the rest of the segment gets a row of its own.
            yield from self._finish()
        if kept.is_audit and not with_clip:
            return
        label = AUDIT_LABEL if kept.is_audit else kept.label or self._setup.detector.model.file.label
        self._frames += len(kept.samples)
        self._muted_frames += len(kept.samples) * kept.is_muted
        row = self._row or self._begin(start_s)
        self._row = row._replace(
            end_s=row.start_s + self._frames / audio.rate_hz,
            label=text.one_line(label),
            score=round(kept.score, 6),
            channel=kept.channel,
            muted_s=self._muted_frames / audio.rate_hz,
        )
        if with_clip and not self._clip:
            part = self._folder.staging / (next(self._stems) + OPEN_SUFFIX)
            self._clip = OpenClip.create(part, self._clip_audio, self._guano(self._row))
        if self._clip:
            if kept.is_muted:
                # The header is updated first, so that a clip cut short never understates its muted time.
                self._clip.update(self._guano(self._row))
            self._clip.write(kept.samples if self._clip_audio is audio else to_pcm16(kept.samples))
        if self._save and self._frames - self._synced_frames >= _SYNC_S * audio.rate_hz:
            self._sync(self._row)
        if with_clip or not wants_clip:
            self.totals.kept_s += size_bytes / audio.bytes_per_s
            self.totals.kept_bytes += size_bytes * (not with_clip)
            self._kept_frames += len(kept.samples)
        else:
            self.totals.dropped_s += size_bytes / audio.bytes_per_s

    def _begin(self, start_s: float) -> Detection:
        source = self._source
        clock = source.take.clock if source.take else ""
        return Detection(start_s=source.base_s + start_s, timestamp=self._timestamp_at(start_s), clock=clock)

    def _guano(self, row: Detection) -> guano.Fields:
        return guano.describe(row, self._recording, self._setup.run)

    def _sync(self, row: Detection) -> None:
        """Make the growing segment safe from a power cut.

        An open clip holds its own row, and a segment with no clip needs an open row in the ledger.
        """
        if self._clip:
            self._clip.update(self._guano(row))
            self._clip.sync()
            if not self._synced_frames:
                disk.sync_folder(self._folder.staging)
        else:
            self.found.detections.append(row._replace(is_open=1))
            self._save_rows()
        self._synced_frames = self._frames

    def _finish(self) -> Iterator[Detection]:
        row, clip = self._row, self._clip
        if not row:
            return
        if clip:
            clip.update(self._guano(row))
            clip.seal()
            if self._is_flac:
                clip.write_flac(durable=bool(self._save))
            elif self._save:
                self._sync(row)
            clip.close()
            path = clip.path(".flac") if self._is_flac else clip.part
            row = row._replace(clip=self._folder.cell(path), size_bytes=path.stat().st_size)
            self.totals.kept_bytes += row.size_bytes
        self.found.detections.append(row)
        self._save_rows()
        if clip and self._is_flac:
            clip.part.unlink()
        self._row = self._clip = None
        self._frames = self._muted_frames = self._synced_frames = 0
        self.totals.segments += 1
        yield row
