"""A recording's results are made in a stage, a small output folder of their own, and then merged.

So the tables hold all of a try at a recording or none of it, in the order of the inputs, whichever process
scored it. Renaming a stage to `merging` commits it: from then on, the next run finishes what a kill cut off.
"""

import itertools
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from aru.output.checkpoint import Checkpoint
from aru.output.clips import free_name
from aru.output.folder import OutputFolder
from aru.output.recordings import RECORDING_COLUMNS, Recording, key_of_row, read_recordings
from aru.output.tables import CALL_COLUMNS, Row, Table, read_rows


class Merger:
    def __init__(self, folder: OutputFolder, detections: Table, stack: ExitStack) -> None:
        self._folder = folder
        self._detections = detections
        self._stack = stack
        self._committed = OutputFolder(folder.merging)
        self._checkpoint = Checkpoint(folder)
        # Spares a search from 1 for each of thousands of recordings that share a name.
        self._next_copy: dict[Path, int] = {}

    def merge(self, stage: OutputFolder, recording: Recording) -> None:
        with closing(Table(stage.recordings, RECORDING_COLUMNS)) as table:
            table.add(recording.cells())
        with self._checkpoint.listing(recording.run):
            stage.path.rename(self._committed.path)
            self._add(recording, [], 0)
            self._committed.recordings.unlink()
            shutil.rmtree(self._committed.path)

    def finish(self) -> None:
        """Once this returns, a power cut takes nothing that was merged."""
        self._checkpoint.finish()
        self.tidy()

    def tidy(self) -> None:
        """Finish a merge that was cut off, and clear away the stages and rows that are of no more use."""
        if self._folder.recordings.exists():
            _ = self._recordings  # Opening a table removes a torn row.
        for recording in read_recordings(self._committed.recordings):
            if not _rows_of(recording, self._recordings):
                calls = _rows_of(recording, self._calls) if self._committed.calls.exists() else []
                self._add(recording, _rows_of(recording, self._detections), len(calls))
        self._committed.recordings.unlink(missing_ok=True)
        if self._checkpoint.was_cut_off:
            self._checkpoint.doubt_the_rest(self._recordings, self._findings())
        shutil.rmtree(self._folder.staging, ignore_errors=True)
        self._drop_replaced_rows()

    def _add(self, recording: Recording, added: list[Row], calls_added: int) -> None:
        if recording.replaces and not added:
            self._next_copy.clear()
            for clip in self._earlier_clips.pop(recording.replaces, []):
                self._folder.delete_clip(clip)
        for row, merged in itertools.zip_longest(read_rows(self._committed.detections), added):
            if not merged:
                merged = row | {"clip": row["clip"] and self._free_cell(row["clip"])}
                self._detections.add(merged.values())
            if merged["clip"] and (staged := self._committed.path / row["clip"]).exists():
                staged.rename(self._folder.path / merged["clip"])
        for row in itertools.islice(read_rows(self._committed.calls), calls_added, None):
            self._calls.add(row.values())
        if self._committed.calls.exists():
            _ = self._calls  # It says that the model looked for calls, even if it found none.
        self._recordings.add(recording.cells())

    def _free_cell(self, cell: str) -> str:
        name, suffix = os.path.splitext(cell)  # noqa: PTH122
        stem = self._folder.path / name
        self._folder.check_present()
        stem.parent.mkdir(parents=True, exist_ok=True)
        copy, free = free_name(stem, self._next_copy.get(stem, 1))
        if copy > 1:
            self._next_copy[stem] = copy + 1
        return Path(free + suffix).relative_to(self._folder.path).as_posix()

    def _drop_replaced_rows(self) -> None:
        """All at once, since each time rewrites the tables. Recordings go last, as they say what is left."""
        keys = {each.replaces for each in read_recordings(self._folder.recordings) if each.replaces}
        if keys and any(key_of_row(row) in keys for row in self._recordings.rows()):
            for table in *self._findings(), self._recordings:
                table.rewrite(row for row in table.rows() if key_of_row(row) not in keys)

    def _findings(self) -> list[Table]:
        return [self._detections, self._calls] if self._folder.calls.exists() else [self._detections]

    @cached_property
    def _earlier_clips(self) -> dict[str, list[str]]:
        clips = defaultdict(list)
        for row in self._detections.rows():
            clips[key_of_row(row)].append(row["clip"])
        return clips

    @cached_property
    def _calls(self) -> Table:
        return self._stack.enter_context(closing(Table(self._folder.calls, CALL_COLUMNS)))

    @cached_property
    def _recordings(self) -> Table:
        return self._stack.enter_context(closing(Table(self._folder.recordings, RECORDING_COLUMNS)))


@contextmanager
def open_merger(folder: OutputFolder, detections: Table) -> Iterator[Merger]:
    with ExitStack() as stack:
        yield Merger(folder, detections, stack)


def _rows_of(recording: Recording, table: Table) -> list[Row]:
    return [row for row in table.rows() if key_of_row(row) == recording.key]
