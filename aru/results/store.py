"""The one way in which results change: stage the clips, commit the rows, move the clips, write the tables.

The commit decides. A clip that was staged and never committed has no row, and is not yet among the clips. One
that was committed is listed as pending, so the next run moves it if this one was cut off.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, count
from pathlib import PurePath

from aru import text
from aru.audio.start_time import parse_zone
from aru.results import disk, guano
from aru.results.clips import clip_stem, read_guano, update_guano
from aru.results.deployments import Deployment, Deployments
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.records import (
    Detection,
    FormerDetection,
    Interval,
    PendingRows,
    Recording,
    Scores,
    TimedCall,
    detection_id,
)
from aru.results.tables import Table
from aru.results.views import COLUMNS

log = logging.getLogger(__name__)


class Store:
    def __init__(self, folder: OutputFolder, ledger: Ledger) -> None:
        self.folder = folder
        self.ledger = ledger
        self.tables = {name: Table(name, folder, ledger) for name in COLUMNS}
        self.deployments = ledger.deployments()
        # Names that this transaction gives, in one letter case as on exFAT, and names that it frees.
        self._taken: set[str] = set()
        self._freed: set[str] = set()
        # Spares a search from 1 for each of thousands of recordings that share a name.
        self._next_copy: dict[str, int] = {}

    def put(self, recording: Recording) -> Recording:
        """Add or update a recording, with the time of it that the deployments exclude."""
        stored = self.ledger.put(recording)
        excluded = self.deployments.excluded_time(stored, self.ledger.run(stored.run))
        if excluded.spans or recording.recording:
            self.ledger.set_cover(stored, "excluded", excluded)
        return stored

    def add(
        self, recording: Recording, found: PendingRows, ids: Mapping[tuple[float, str], str] | None = None
    ) -> list[Detection]:
        """Gives the detections as stored. `ids` are those of an earlier try, by start and label."""
        number, stored = recording.recording, []
        for row in found.detections:
            known = (ids or {}).get((round(row.start_s, 2), row.label))
            clip = row.clip and self._claim_name(recording, row)
            stored.append(row._replace(recording=number, id=known or detection_id(recording, row), clip=clip))
            self.ledger.add(stored[-1])
        for other in chain[TimedCall | Scores | Interval](found.calls, found.scores, found.intervals):
            self.ledger.add(other._replace(recording=number))
        self.ledger.add_packed(recording, found.verdicts, found.signature)
        self.tables["calls"].is_wanted |= found.has_targets
        return stored

    def delete_detections(self, recording: Recording, rows: Sequence[Detection]) -> None:
        """With their clips. Their spans are remembered, for marks that have only an id."""
        for row in rows:
            self._drop_clip(row.clip)
            self.ledger.delete_detection(row)
            self.ledger.add_former(
                FormerDetection(recording.id, row.id, row.start_s, row.end_s, row.label, row.score)
            )
        if missing := self.missing_clips.get(recording.recording):
            gone = {row.clip for row in rows}
            missing[:] = [clip for clip in missing if clip not in gone]
        self._next_copy.clear()
        self.outdate("detections", "recordings", "calls", "species")

    def amend(self, old: Recording, new: Recording) -> None:
        """Change what is known of a recording, and with it the times and GUANO of all its detections."""
        if new == old:
            return
        if new.place.timestamp != old.place.timestamp and new.source == "microphone":
            self.ledger.move_times(new, partial(_moved, old, new))
        elif new.place.timestamp != old.place.timestamp:
            self.ledger.time_from_start(new)
        old_tags, new_tags = (
            (version.place._replace(deployment_lines=""), version.headers.serial) for version in (old, new)
        )
        self.put(new._replace(has_old_guano=new.has_old_guano or old_tags != new_tags))
        self.outdate(*self.tables)

    def redeploy(self, rows: Sequence[Deployment]) -> None:
        """Place every recording by a new table of deployments."""
        before, self.deployments = self.deployments, Deployments(rows)
        self.ledger.set_deployments(rows)
        has_exclusions = any(row.exclude for row in (*before.rows, *rows))
        for recording in map(self.ledger.recording, self.ledger.recording_numbers()):
            placed = self.deployments.place(recording, self.ledger.run(recording.run))
            self.amend(recording, placed)
            if has_exclusions and placed == recording:
                self.put(recording)
        if has_exclusions:
            self.outdate(*self.tables)

    def outdate(self, *tables: str) -> None:
        for name in tables:
            if self.tables[name].is_wanted:
                self.tables[name].outdate()

    def commit(self, is_synced: bool = False) -> None:
        """Unless the staged clips are already on the disk, waits for them first."""
        if self._taken and not is_synced:
            disk.sync_drive(self.folder.path)
        self.ledger.commit()
        pending = self.ledger.pending_clips()
        touched: set[PurePath] = set()
        for clip, staged in pending:
            path = self.folder.path / clip
            if not staged and self.folder.holds_clip(clip):
                path.unlink()
            elif staged and (self.folder.path / staged).exists():
                # A move that was cut off on exFAT leaves both names, and fsck then empties one of them.
                if path.exists() and not (self.folder.path / staged).stat().st_size:
                    continue
                self.folder.make_folder(path.parent)
                disk.move(self.folder.path / staged, path)
            touched.update(PurePath(clip).parents)
        if pending:
            for parent in touched:
                with suppress(FileNotFoundError):
                    disk.sync_folder(self.folder.path / parent)
            # The next commit takes this along. Until then, doing the same moves again would do no harm.
            self.ledger.clear_pending()
        self._taken.clear()
        self._freed.clear()

    def publish(self, rewrites: bool = True) -> None:
        """Bring the tables up to the last commit. A long run can leave whole rewrites until its end."""
        for table in self.tables.values():
            if rewrites or not table.is_outdated:
                table.update()

    def finish(self) -> None:
        self.commit()
        self.refresh_guano()
        self.publish()
        for table in self.tables.values():
            table.save_bookmark()
        self.ledger.finish()

    def refresh_guano(self) -> None:
        """Rewrite the GUANO of clips whose recording's time or site changed. Call after a commit."""
        recordings, failed = self.ledger.recordings_with_old_guano(), []
        for recording in recordings:
            for row in self.ledger.detections(recording):
                self.ledger.show_life()
                if self.folder.holds_clip(row.clip):
                    path = self.folder.path / row.clip
                    fields = guano.describe(row, recording, self.ledger.run(recording.run))
                    try:
                        rate = str(recording.origin.rate_hz or read_guano(path).get("Samplerate", ""))
                        length = text.seconds(row.end_s - row.start_s)
                        update_guano(path, {**fields, "Samplerate": rate, "Length": length})
                    except (PermissionError, ValueError):
                        failed.append(path)
        if self.ledger.note_guano_refreshed():
            disk.sync_drive(self.folder.path)
        self.ledger.commit()
        if failed:
            log.warning(
                f"Clips whose GUANO is locked or has no room, and keeps its earlier place and time: "
                f"{len(failed)}, such as {failed[0]}. The tables are right."
            )

    def delete_oldest(self, needed_bytes: float, wanted_bytes: float) -> None:
        """Delete the oldest clips, but none unless that frees the bytes that are needed."""
        self.commit()
        oldest, total_bytes, needed_count = [], 0, 0
        for row in self.ledger.detections_with_clips():
            if self.folder.holds_clip(row.clip):
                oldest.append(row)
                total_bytes += (self.folder.path / row.clip).stat().st_size
                needed_count = needed_count or len(oldest) * (total_bytes >= needed_bytes)
                if total_bytes >= wanted_bytes:
                    break
        else:
            del oldest[needed_count:]
        if oldest:
            for row in oldest:
                self.ledger.forget_clip(row)
                self._drop_clip(row.clip)
            self.outdate("detections")
            self.commit()
            self.publish()
            log.warning("The disk was nearly full, so the %d oldest clips were deleted, as set.", len(oldest))

    @cached_property
    def missing_clips(self) -> dict[int, list[str]]:
        """By recording: those that have a row, and that someone has deleted or moved."""
        missing: dict[int, list[str]] = {}
        for row in self.ledger.detections_with_clips():
            if not os.path.exists(f"{self.folder.path}/{row.clip}"):  # noqa: PTH110
                missing.setdefault(row.recording, []).append(row.clip)
        return missing

    @cached_property
    def _missing_names(self) -> set[str]:
        """A new clip with one of these would pass for the missing one."""
        return {clip.casefold() for clips in self.missing_clips.values() for clip in clips}

    def _drop_clip(self, clip: str) -> None:
        if clip:
            self.ledger.set_pending(clip, None)
            self._taken.discard(clip.casefold())
            self._freed.add(clip)

    def _claim_name(self, recording: Recording, row: Detection) -> str:
        """The first of STEM, STEM_2 and so on that is free. A staged clip's name ends in its number."""
        staged, _, suffix = row.clip.removesuffix(".part").rpartition(".")
        stem = clip_stem(recording, row, int(staged.rpartition("-")[2]))
        for copy in count(self._next_copy.get(stem, 1)):
            clip = f"{stem}{f'_{copy}' * (copy > 1)}.{suffix}"
            # A microphone's names hold the run's number, so it need not look through a season's clips.
            is_listed = not row.clock and clip.casefold() in self._missing_names
            is_used = is_listed or os.path.lexists(f"{self.folder.path}/{clip}")
            if clip.casefold() not in self._taken and (clip in self._freed or not is_used):
                break
        if copy > 1:
            self._next_copy[stem] = copy + 1
        self._taken.add(clip.casefold())
        self.ledger.set_pending(clip, row.clip)
        return clip


def _moved(old: Recording, new: Recording, timestamp: str) -> str:
    """A microphone's time, shifted as far as its start. They follow its clock, and not its samples."""
    step = datetime.fromisoformat(new.place.timestamp) - datetime.fromisoformat(old.place.timestamp)
    time = datetime.fromisoformat(timestamp) + step
    return text.timestamp(time.astimezone(parse_zone(new.assumed_zone) if new.assumed_zone else time.tzinfo))
