"""Opening an output folder: to write, after putting it in order whatever its state, or only to read."""

import logging
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from aru.errors import AruError, Notes, open_elsewhere_message
from aru.results import guano
from aru.results.clips import OPEN_SUFFIX, OpenClip
from aru.results.database import DamagedLedger, shows_damage
from aru.results.folder import TABLES, OutputFolder
from aru.results.ledger import Ledger
from aru.results.migration import TableImporter
from aru.results.records import PendingRows
from aru.results.repeats import Repeats
from aru.results.store import Store

# Starts the name of a staged clip whose sound cannot be heard again. Any other is simply made again.
LIVE_PREFIX = "live-"
# A file smaller than this that has no whole header never got as far as its audio.
_MAX_HEADER_BYTES = 4_096

log = logging.getLogger(__name__)


class OutputError(AruError):
    """The output cannot be written now, but perhaps later."""


@contextmanager
def open_store(
    folder: OutputFolder, takes_over: bool = False, on_busy: Callable[[], None] | None = None
) -> Iterator[Store]:
    """Lock a folder, repair it, and give its store.

    It is safe to kill and run again. `on_busy` is called now and then during long work.
    """
    with _as_output_errors(folder), folder.held(takes_over):
        try:
            store = _put_in_order(folder, on_busy)
        except (DamagedLedger, sqlite3.DatabaseError) as error:
            if not shows_damage(error):
                raise
            aside = folder.set_aside(*folder.ledger_files)
            log.warning("The ledger was damaged (%.100s), and is now %s.", error, aside)
            store = _put_in_order(folder, on_busy)
        with closing(store.ledger):
            try:
                yield store
            except AruError:
                # A refusal, or a source that failed, leaves the results whole.
                store.finish()
                raise
            store.finish()
        if not any(folder.staging.glob(f"{LIVE_PREFIX}*")):
            shutil.rmtree(folder.staging, ignore_errors=True)


@contextmanager
def read_ledger(
    folder: OutputFolder, notes: Notes, before_rebuilding: Callable[[], None] = lambda: None
) -> Iterator[Ledger]:
    """A temporary copy of a folder's ledger, so that a reader changes nothing and never holds up a run.

    If the folder has no usable one, as in format 1 or from aru-gate, it is built from the tables and clips.
    """
    with ExitStack() as stack:
        try:
            path = stack.enter_context(_copy_of_ledger(folder))
            try:
                ledger = Ledger(path)
            except DamagedLedger:
                notes.add("Damaged ledgers, for which the tables and clips were read", folder.ledger)
                ledger = Ledger(path.with_name("rebuilt.sqlite"))
            stack.enter_context(closing(ledger))
            if ledger.is_new:
                before_rebuilding()
                TableImporter(folder, ledger, notes).import_all()
            ledger.commit()
        except (OSError, sqlite3.OperationalError) as error:
            raise AruError(
                f"Cannot read {folder.path}: {error}. Check its permissions, and the temporary folder."
            ) from error
        yield ledger


@contextmanager
def _copy_of_ledger(folder: OutputFolder) -> Iterator[Path]:
    def generation() -> object:
        """The write-ahead log's header. If that is unchanged after copying, the copy is consistent."""
        with suppress(FileNotFoundError), folder.ledger_files[1].open("rb") as log:
            return log.read(32)
        return folder.ledger.exists() and folder.ledger.stat().st_mtime_ns

    while True:
        with tempfile.TemporaryDirectory(prefix="aru-") as scratch:
            before = generation()
            for path in folder.ledger_files:
                with suppress(FileNotFoundError):
                    shutil.copyfile(path, Path(scratch, path.name))
            if generation() == before:
                yield Path(scratch, folder.ledger.name)
                return


@contextmanager
def _as_output_errors(folder: OutputFolder) -> Iterator[None]:
    """Sources report their own faults as AruError, so an OSError here is the output's. It ends the run."""
    remedy = "Check that the drive is present, writable and not full, or choose another place for the output."
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            open_elsewhere_message(error)
            or f"Cannot write to {error.filename or folder.path}: {error.strerror}. {remedy}"
        ) from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            remedy = "Close the program that has it open."
        raise OutputError(f"Cannot write to {folder.ledger}: {error}. {remedy}") from error


def _put_in_order(folder: OutputFolder, on_busy: Callable[[], None] | None) -> Store:
    with ExitStack() as on_failure:
        ledger = on_failure.enter_context(closing(Ledger(folder.ledger, on_busy)))
        if ledger.is_new:
            _rebuild(folder, ledger)
        store = Store(folder, ledger)
        if ledger.is_new or ledger.is_upgraded:
            repeats = Repeats(store)
            repeats.mark_all()
            repeats.tell()
        ledger.close_open_rows()
        store.commit()
        store.publish()
        if store.tables["detections"].was_set_aside and not ledger.is_new:
            # The table may have been ahead of the ledger, as when an older copy of that is put back.
            importer = TableImporter(folder, ledger, Notes())
            importer.import_runs()
            importer.import_clips()
        ledger.is_new = False
        _recover_open_clips(store)
        store.commit()
        shutil.rmtree(folder.staging, ignore_errors=True)
        folder.staging.mkdir(exist_ok=True)
        store.refresh_guano()
        store.publish()
        on_failure.pop_all()
    return store


def _rebuild(folder: OutputFolder, ledger: Ledger) -> None:
    if any(path.exists() for path in (folder.clips, folder.runs, *(folder.path / name for name in TABLES))):
        log.info(
            f"Building a ledger from the tables and clips in {folder.path}. "
            "A table that this changes is kept as it was in set-aside."
        )
    TableImporter(folder, ledger, notes := Notes()).import_all()
    for line in notes.lines():
        log.warning(line)


def _recover_open_clips(store: Store) -> None:
    folder = store.folder
    # Format 1 kept its open clips among the others, in a folder a day.
    old = [part for part in folder.clips.glob(f"*/*{OPEN_SUFFIX}") if not part.name.startswith("._")]
    if parts := sorted(old) + sorted(folder.staging.glob(f"{LIVE_PREFIX}*{OPEN_SUFFIX}")):
        importer = TableImporter(folder, store.ledger, Notes())
        for part in parts:
            try:
                _recover(part, store, importer)
            except (KeyError, ValueError):
                if part.stat().st_size > _MAX_HEADER_BYTES:
                    aside = folder.set_aside(part)
                    log.warning("An unfinished clip has no readable header. Its bytes are in %s.", aside)
            part.unlink(missing_ok=True)


def _recover(part: Path, store: Store, importer: TableImporter) -> None:
    folder, ledger = store.folder, store.ledger
    with part.open("r+b") as file:
        clip = OpenClip.reopen(part, file)
        clip.recount_muted()
        clip.seal()
        clip.sync()
    if not clip.length_s:
        return
    recording, row = importer.read_detection(guano.cells_of(clip.fields))
    same = (
        detection for detection in ledger.detections(recording) if abs(detection.start_s - row.start_s) < 1e-5
    )
    if listed := next(same, None):
        if (folder.path / listed.clip).is_file():
            return
        # The row was written, and its clip never took its name.
        ledger.delete_detection(listed)
        store.outdate("detections")
    if part.parent == folder.staging:
        [row] = store.add(recording, PendingRows([row._replace(clip=folder.cell(part))]))
    else:
        clip.path(".flac").unlink(missing_ok=True)
        row = row._replace(clip=folder.cell(clip.path(".wav")))
        ledger.add(row)
        ledger.set_pending(row.clip, folder.cell(part))
    store.commit()
    store.publish()
    log.warning("The last run was cut off. Recovered %.1f s in %s.", clip.length_s, row.clip)
