"""One source's rows in the table of calls, which only a model with named targets makes."""

from pathlib import Path

from aru.audio.source import Source
from aru.output import text
from aru.output.tables import CALL_COLUMNS, Table
from aru.pipeline.scoring import Window
from aru.pipeline.settings import Origin

_SYNC_S = 2


class CallWriter:
    def __init__(self, path: Path, origin: Origin, source: Source) -> None:
        self._path = path
        self._origin = origin
        self._source = source
        self._table: Table | None = None
        self._unsynced_since_s: float | None = None

    def add(self, window: Window) -> None:
        if not self._table and (window.label or window.calls):
            self._table = Table(self._path, CALL_COLUMNS)
        if not self._table:
            return
        source = self._source
        for call in window.calls:
            if call.score >= self._origin.detector.threshold:
                span = (text.seconds(source.base_s + call.start_s), text.seconds(source.base_s + call.end_s))
                time = text.timestamp(source.time_at(call.start_s))
                finding = (text.cell(call.label), f"{call.score:.6f}")
                self._table.add((text.path_cell(source.name), *span, time, *finding, self._origin.run))
                self._unsynced_since_s = self._unsynced_since_s or window.end_s
        if self._unsynced_since_s and window.end_s - self._unsynced_since_s >= _SYNC_S:
            self.sync_if_live()

    def sync_if_live(self) -> None:
        if self._table and self._origin.settings.is_live:
            self._table.sync()
        self._unsynced_since_s = None

    def close(self) -> None:
        if self._table:
            self._table.close()
