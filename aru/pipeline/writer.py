"""The loop's events become clips and table rows, for one source after another."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from aru.audio.source import Source
from aru.output import text
from aru.output.folder import OutputFolder
from aru.output.recordings import Clips, Recording
from aru.output.space import Space
from aru.output.store import OpenSegment, Store
from aru.output.tables import AUDIT_LABEL, Detection, ScoreTable, Table
from aru.pipeline.calls import CallWriter
from aru.pipeline.loop import Heard, Scored
from aru.pipeline.segments import Ended, Kept, Muted
from aru.pipeline.settings import Origin
from aru.pipeline.totals import Totals

Shown = Heard | Scored | Detection


class Writer:
    def __init__(
        self, origin: Origin, table: Table, scores: ScoreTable | None, space: Space, totals: Totals
    ) -> None:
        self.totals = totals
        self._origin = origin
        self._detector, self._settings = origin.detector, origin.settings
        self._scores = scores
        self._space = space
        self._segment: OpenSegment | None = None
        position = self._settings.position
        fields = {
            "Loc Position": "{} {}".format(*position) if position else "",
            "ARU|Model SHA256": origin.model_sha256,
            "ARU|Channel": str(self._detector.channel),
        }
        folder = OutputFolder(table.path.parent)
        self._store = Store(folder, table, self._settings.clips, self._settings.is_live, fields)

    def process(self, source: Source) -> Iterator[Shown]:
        """Write what the source yields, and pass on what is worth showing once it is safe on disk."""
        kept_frames = 0
        with ExitStack() as stack:
            stack.callback(self._let_go)
            calls = stack.enter_context(closing(CallWriter(self._store.folder.calls, self._origin, source)))
            for event in self._detector.listen(source, self._settings.audit_share, self._settings.speech):
                match event:
                    case Heard(samples):
                        self.totals.heard_s += len(samples) / source.format.rate_hz
                        self.totals.heard_bytes += len(samples) * source.format.frame_bytes
                        if self._scores:
                            self._scores.flush()
                        yield event
                    case Scored(window, flagged):
                        if self._scores:
                            span_s = (source.base_s + window.start_s, source.base_s + window.end_s)
                            self._scores.add(source.name, *span_s, window.score, flagged)
                        calls.add(window)
                        yield event
                    case Kept():
                        at_s = event.start_s + kept_frames / source.format.rate_hz
                        kept_frames += len(event.samples)
                        yield from self._keep(source, event, at_s)
                    case Muted(frames):
                        self.totals.muted_s += frames / source.format.rate_hz
                    case Ended():
                        kept_frames = 0
                        yield from self._finish()
            calls.sync_if_live()

    def recording(self, source: Source, is_complete: bool) -> Recording:
        """The row of the only source that has been processed."""
        totals = self.totals
        clips: Clips = "some" if totals.dropped_s else "all"
        return Recording(
            file=text.path_cell(source.name),
            timestamp=text.timestamp(source.start),
            duration_s=round(totals.heard_bytes / source.format.bytes_per_s, 7),
            kept_s=round(totals.kept_bytes / source.format.bytes_per_s, 7),
            size_bytes=totals.heard_bytes,
            kept_bytes=totals.kept_bytes,
            rate_hz=source.format.rate_hz,
            run=self._origin.run,
            complete=int(is_complete),
            clips="none" if self._settings.clips == "none" and totals.segments else clips,
            muted_s=round(totals.muted_s, 7),
        )

    def _let_go(self) -> None:
        segment, self._segment = self._segment, None
        if segment and segment.clip:
            segment.clip.close()

    def _keep(self, source: Source, kept: Kept, start_s: float) -> Iterator[Detection]:
        size_bytes = len(kept.samples) * source.format.frame_bytes
        segment = self._segment
        wants_clip = self._settings.clips != "none"
        may_write = wants_clip and (segment is None or segment.clip is not None)
        with_clip = may_write and self._space.has_room(size_bytes)
        if segment and segment.clip and not with_clip:
            # The clip ends where the room does, and the rest of the segment gets a row of its own.
            yield from self._finish()
        if kept.is_audit and not with_clip:
            return
        label = AUDIT_LABEL if kept.is_audit else kept.label or self._detector.model.file.label
        if not self._segment:
            row = self._row(source, label, kept.score, start_s)
            self._segment = OpenSegment(self._store, row, source.format, with_clip)
        self._segment.extend(kept.samples, label, kept.score, kept.is_muted)
        if with_clip or not wants_clip:
            self.totals.kept_s += size_bytes / source.format.bytes_per_s
            self.totals.kept_bytes += size_bytes
        else:
            self.totals.dropped_s += size_bytes / source.format.bytes_per_s

    def _finish(self) -> Iterator[Detection]:
        if self._segment:
            row = self._segment.finish()
            self._segment = None
            self.totals.segments += 1
            yield row

    def _row(self, source: Source, label: str, score: float, start_s: float) -> Detection:
        return Detection(
            file=source.name,
            start_s=source.base_s + start_s,
            end_s=source.base_s + start_s,
            timestamp=source.time_at(start_s),
            label=label,
            score=score,
            clip="",
            model=self._detector.model.file.name,
            threshold=self._detector.threshold,
            run=self._origin.run,
            recorder=self._settings.recorder,
            site=self._settings.site,
            clock=source.take.clock if source.take else "",
        )
