"""Bringing a folder of format 1 up to date. Its tables lack their last column, `muted_s`."""

from pathlib import Path

from aru.output import disk
from aru.output.folder import OutputFolder
from aru.output.tables import plain_header

_FORMAT_1_HEADERS = {
    "detections.csv": (
        b"file,start_s,end_s,timestamp,label,score,clip,model,threshold,run,recorder,site,clock\n"
    ),
    "recordings.csv": (
        b"file,timestamp,duration_s,kept_s,size_bytes,kept_bytes,rate_hz,run,complete,clips,"
        b"path,stamp,audio_crc,replaces\n"
    ),
    "effort.csv": (
        b"timestamp,heard_s,lost_s,off_s,kept_s,level_dbfs,peak_dbfs,clipped_samples,overflows,free_mb,"
        b"fault,run,recorder,site,clock\n"
    ),
}


def migrate_tables(folder: OutputFolder) -> None:
    """Each table is replaced whole and is known by its own header, so this is safe to kill and run again."""
    for parent in folder.path, folder.merging:
        for table in filter(is_format_1, (parent / name for name in _FORMAT_1_HEADERS)):
            _add_muted_column(table)


def is_format_1(table: Path) -> bool:
    if table.name not in _FORMAT_1_HEADERS or not table.is_file():
        return False
    header = _FORMAT_1_HEADERS[table.name]
    with table.open("rb") as file:
        return plain_header(file.readline(2 * len(header))) == header


def _add_muted_column(table: Path) -> None:
    """As bytes, so that nothing else in a row changes. A torn last row stays for `Table` to report."""
    draft = table.with_name(f"{table.name}.draft")
    try:
        with table.open("rb") as old, draft.open("wb") as new:
            new.write(old.readline().rstrip(b"\r\n") + b",muted_s\n")
            for line in old:
                if not line.endswith(b"\n"):
                    new.write(line)
                elif row := line.rstrip(b"\r\n"):
                    new.write(row + b",0.0\n")
            disk.sync(new)
        draft.replace(table)
    finally:
        draft.unlink(missing_ok=True)
    disk.sync_folder(table.parent)
