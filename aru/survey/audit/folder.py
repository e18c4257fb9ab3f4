"""An output folder's audit: drawing its windows, listing them, and taking in their marks."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from aru import text
from aru.audio.windows import WINDOW_S
from aru.errors import AruError
from aru.labels.marks import DRAWN, Mark, read_marks
from aru.labels.table import WrongTable
from aru.results import disk
from aru.results.audit import DrawnWindow
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from aru.results.records import Recording, timestamp_after
from aru.results.store import Store
from aru.results.tables import with_bom_for_excel
from aru.results.views import line
from aru.survey.audit.estimates import Audit, estimate
from aru.survey.audit.sampling import CLIPS_FOLDER, draw_windows
from aru.survey.audit.sound import find_audible, stage_clips
from aru.survey.audit.windows import AuditScope, scope_of, target_of

Progress = Callable[[Sequence[str]], Iterable[str]]

_TRAINING_COLUMNS = ("id", "hasbird", "group", "path", "target")
_MAX_DRAWS = 20

log = logging.getLogger(__name__)


class AuditFolder:
    def __init__(self, store: Store, run: int | None) -> None:
        self._store, self._ledger = store, store.ledger
        self._run = run
        self.listing = store.folder.path / "audit.csv"
        self.training_table = store.folder.path / CLIPS_FOLDER / "marks.csv"
        self.plot = store.folder.path / "audit.png"

    @cached_property
    def _scope(self) -> AuditScope:
        return scope_of(self._ledger, self._run)

    @property
    def target(self) -> str:
        return self._scope.target

    def draw(
        self, count: int, sources: Sequence[Path], seed: int | None, progress: Progress
    ) -> list[DrawnWindow]:
        """Draw windows, in addition to any earlier draws.

        Recordings that have moved are looked for in `sources`.
        """
        store, ledger = self._store, self._ledger
        if self.listing.is_file():
            # Fails while Excel has it open, so that nothing is drawn that cannot be listed.
            self.listing.open("r+b").close()
        ours = self._listing_bytes(False), self._listing_bytes(True)
        is_edited = self.listing.is_file() and self.listing.read_bytes() not in ours
        has_marks = self.listing.is_file() and self._take_marks_of_listing()
        audibles = {
            audible.recording.id: audible for audible in find_audible(store, self._scope.recordings, sources)
        }
        rng, drawn, spoken = np.random.default_rng(seed), list[DrawnWindow](), list[DrawnWindow]()
        try:
            # Where nothing has listened for speech yet, windows that hold some are made up for by more.
            for _ in range(_MAX_DRAWS):
                more = draw_windows(
                    ledger, self._scope.model_sha256, [*audibles.values()], count - len(drawn), rng
                )
                by_recording = defaultdict(list)
                for window in more:
                    by_recording[window.recording_id].append(window)
                for key in progress(list(by_recording)):
                    spoken += stage_clips(store, audibles[key], by_recording[key])
                drawn += (window for window in more if window not in spoken)
                if not more or len(drawn) == count:
                    break
            for window in spoken:
                ledger.audit.delete(window)
        except AruError:
            # A draw that lacks some of its windows is no longer a fair one.
            ledger.rollback()
            raise
        disk.sync_drive(store.folder.path)
        store.commit()
        if is_edited:
            aside = store.folder.set_aside(self.listing)
            log.warning(f"{self.listing} had been changed, so it was written afresh. Yours is {aside}.")
        if ledger.audit.windows():
            disk.replace_bytes(self.listing, self._listing_bytes(has_marks))
        return drawn

    def take_marks(self, table: Path) -> None:
        """Store a table's marks. One that repeats a mark of an earlier table is its newer version."""
        answers, known = _answers(table), {window.id: window for window in self._ledger.audit.windows()}
        if outlived := [
            mark for mark in _drawn_marks(table) if mark.id not in known and self._has_clip(mark)
        ]:
            self._write_training_table(outlived)
            log.warning(
                f"Marks of windows that the ledger has lost, kept only for training: {len(outlived):,}."
            )
            if not known:
                return
        self._require_drawn()
        if unknown := [key for key in answers if key not in known]:
            log.warning(f"Marks of windows not drawn in this folder: {len(unknown):,}, such as {unknown[0]}.")
        if not answers.keys() & known:
            raise AruError(
                f"{table} marks none of the windows in {self.listing}. Mark those, and save again."
            )
        marked = [window for window in known.values() if window.hasbird is not None]
        outdated = {window.marks_table for window in marked if answers.get(window.id) is not None}
        if removed := [w.id for w in marked if w.marks_table in outdated and w.id not in answers]:
            log.warning(
                f"Earlier marks that {table} no longer has, and that are taken back: {len(removed):,}."
            )
        self._store_marks(dict.fromkeys(removed) | answers)

    def estimate(self) -> Audit:
        scope, drawn = self._scope, self._require_drawn()
        if not self.listing.exists():
            disk.replace_bytes(self.listing, self._listing_bytes(False))
        audit = estimate(self._ledger, scope)
        if not audit.overall.marks:
            if any(window.hasbird is not None for window in drawn):
                raise AruError("The marks are of another model's windows. Choose its --run, or draw anew.")
            raise AruError(f"No window of {self.listing} is marked yet. Mark them, and give --marks.")
        return audit

    def _require_drawn(self) -> list[DrawnWindow]:
        if drawn := self._ledger.audit.windows():
            return drawn
        raise AruError(f"No windows have been drawn in {self._store.folder.path}. Draw with --clips first.")

    def _take_marks_of_listing(self) -> bool:
        """Store the marks in audit.csv that the ledger lacks. Says whether it has a column for marks."""
        with suppress(WrongTable):
            answers = _answers(self.listing)
            unmarked = {window.id for window in self._ledger.audit.windows() if window.hasbird is None}
            self._store_marks({key: answers[key] for key in answers.keys() & unmarked})
            return True
        return False

    def _store_marks(self, answers: dict[str, bool | None]) -> None:
        self._ledger.audit.set_marks(answers)
        self._store.commit()
        self._write_training_table()

    def _has_clip(self, mark: Mark) -> bool:
        return mark.answer is not None and self.training_table.with_name(f"{mark.id}.wav").is_file()

    def _write_training_table(self, outlived: Sequence[Mark] = ()) -> None:
        """The table outlasts a lost ledger, whose windows can still be marked and trained on."""
        earlier, known = {}, {window.id for window in self._ledger.audit.windows()}
        with suppress(AruError, FileNotFoundError):
            marks = (mark for mark in read_marks(self.training_table) if mark.id not in known)
            earlier = {mark.id: tuple(map(mark.row.text, _TRAINING_COLUMNS)) for mark in marks}
        for mark in outlived:
            group = earlier[mark.id][2] if mark.id in earlier else text.cell(mark.row.text("group", "file"))
            earlier[mark.id] = mark.id, f"{mark.answer:d}", group, f"{mark.id}.wav", text.cell(mark.target)
        rows = list(earlier.values())
        for window, recording in self._with_recordings():
            if window.hasbird is not None and (self._store.folder.path / window.clip).is_file():
                clip, target = Path(window.clip).name, self._target_cell(recording)
                rows.append((window.id, str(window.hasbird), _group(recording, window), clip, target))
        if rows or self.training_table.exists():
            disk.replace_bytes(self.training_table, _csv([_TRAINING_COLUMNS, *rows]))

    def _listing_bytes(self, has_marks: bool) -> bytes:
        rows: list[Sequence[object]] = [("id", "file", "start_s", "end_s", "clip", "target", "hasbird")]
        for window, recording in self._with_recordings():
            span_s = map(text.seconds, (window.start_s, window.start_s + WINDOW_S))
            rows.append(
                (
                    window.id,
                    recording.file,
                    *span_s,
                    window.clip,
                    self._target_cell(recording),
                    window.hasbird,
                )
            )
        return _csv(row if has_marks else row[:-1] for row in rows)

    def _target_cell(self, recording: Recording) -> str:
        return text.cell(target_of(self._ledger, recording))

    def _with_recordings(self) -> Iterator[tuple[DrawnWindow, Recording]]:
        for window in self._ledger.audit.windows():
            yield window, self._ledger.recording_by_id(window.recording_id) or Recording()


@contextmanager
def open_audit(path: Path, run: int | None = None) -> Iterator[AuditFolder]:
    """Open a folder's audit for the model of that run, or else of the latest."""
    folder = OutputFolder(path)
    if folder.version() == 1:
        raise AruError(
            f"{path} was made by aru 0.1.0, which stored no scores of single windows. "
            "Score the recordings into a new --out, and audit that."
        )
    if not (path.is_dir() and (folder.version() or folder.ledger.exists())):
        raise AruError(f"{path} holds no results. Give the --out folder of aru-detect.")
    with open_store(folder) as store:
        yield AuditFolder(store, run)


def _answers(table: Path) -> dict[str, bool | None]:
    """Whether each drawn window has what was sought, or None if the listener is unsure."""
    return {mark.id: mark.answer for mark in _drawn_marks(table)}


def _drawn_marks(table: Path) -> list[Mark]:
    return [mark for mark in read_marks(table, only_ours=True) if mark.detected == DRAWN]


def _group(recording: Recording, window: DrawnWindow) -> str:
    """A window's group for training. One day's share their weather and birds, so must stay together."""
    day = timestamp_after(recording.place.timestamp, window.start_s)[:10]
    return text.cell(f"{recording.place.site or recording.place.recorder} {day or recording.file}")


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    """The column of targets is left out where it would be empty."""
    columns = [column for column in zip(*rows, strict=True) if column[0] != "target" or any(column[1:])]
    return with_bom_for_excel(b"".join(map(line, zip(*columns, strict=True))))
