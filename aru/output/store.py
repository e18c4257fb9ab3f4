"""Kept audio becomes clips and rows, in an order that the next start can finish from any point."""

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Literal

from aru.audio.samples import AudioFormat, Samples
from aru.output import disk, guano
from aru.output.clips import OpenClip, release
from aru.output.folder import OutputFolder
from aru.output.tables import AUDIT_LABEL, Detection, Table

ClipFormat = Literal["wav", "flac", "none"]

# With the 2 s or so that audio waits for its verdict, this bounds what a power cut can take.
_SYNC_S = 2
_MAX_STEM_CHARACTERS = 50


@dataclass
class Store:
    folder: OutputFolder
    table: Table
    clip_format: ClipFormat
    # Whether to wait for the disk, as sound that cannot be heard again deserves.
    durable: bool
    # GUANO that is the same in every clip.
    fields: guano.Fields
    segments: int = 0


class OpenSegment:
    """A row that is still growing, with its clip if it has one."""

    def __init__(self, store: Store, row: Detection, audio: AudioFormat, with_clip: bool) -> None:
        self.row = row
        self._store = store
        self._rate_hz = audio.rate_hz
        self._frames = self._muted_frames = self._synced_frames = 0
        self.clip: OpenClip | None = None
        store.segments += 1
        if with_clip:
            store.folder.check_present()
            store.folder.clips.mkdir(exist_ok=True)
            fields = {**guano.describe(row), "Samplerate": str(audio.rate_hz), **store.fields}
            self.clip = OpenClip.create(store.folder.clips / _stem(row, store.segments), audio, fields)

    def extend(self, samples: Samples, label: str, score: float, is_muted: bool) -> None:
        self._frames += len(samples)
        self._muted_frames += len(samples) * is_muted
        end_s = self.row.start_s + self._frames / self._rate_hz
        muted_s = self._muted_frames / self._rate_hz
        self.row = replace(self.row, end_s=end_s, label=label, score=score, muted_s=muted_s)
        if self.clip:
            if is_muted:
                # Before the silence, so that the header of a clip that is cut off never says too little.
                self.clip.update(guano.describe(self.row))
            self.clip.write(samples)
        if self._store.durable and self._frames - self._synced_frames >= _SYNC_S * self._rate_hz:
            self._checkpoint()

    def finish(self) -> Detection:
        store, clip, row = self._store, self.clip, self.row
        if clip:
            clip.update(guano.describe(row))
            clip.seal()
            path = clip.path(".flac" if store.clip_format == "flac" and clip.fits_flac else ".wav")
            if path.suffix == ".flac":
                clip.write_flac(store.durable)
            elif store.durable:
                self._checkpoint()
            clip.close()
            row = replace(row, clip=path.relative_to(store.folder.path).as_posix())
        store.table.add(row.cells())
        if store.durable:
            store.table.sync()
        if clip:
            release(clip.part, path)
        return row

    def _checkpoint(self) -> None:
        if self.clip:
            self.clip.update(guano.describe(self.row))
            self.clip.sync()
            if not self._synced_frames:
                disk.sync_folder(self.clip.part.parent)
        else:
            self._store.table.draft(self.row.cells())
            self._store.table.sync()
        self._synced_frames = self._frames


def _stem(row: Detection, serial: int) -> Path:
    """A folder a day keeps folders small. Names are valid on exFAT and Windows."""

    def safe(name: str) -> str:
        return re.sub(r"[^\w+-]", "_", name)[:_MAX_STEM_CHARACTERS]

    mark = f"_{AUDIT_LABEL}" * (row.label == AUDIT_LABEL)
    name = safe(f"{row.recorder}_" * bool(row.recorder) + PurePath(row.file).stem)
    if not row.timestamp:
        return Path("undated", f"{name}_{row.start_s:08.1f}s{mark}")
    day, time = f"{row.timestamp:%Y-%m-%d}", f"{row.timestamp:%Y%m%d_%H%M%S}"
    if row.clock:
        # A recorder's own clock can step back, so its clips sort by number.
        return Path(day, f"{safe(row.recorder)}_{row.run:05}-{serial:07}_{time}{mark}")
    return Path(day, f"{time}_{name}{mark}")
