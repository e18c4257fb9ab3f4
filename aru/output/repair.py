"""Finishing what a killed run left open, so that every clip has its row and every row its clip."""

import logging
from pathlib import Path

from aru.output import guano
from aru.output.clips import OPEN_SUFFIX, OpenClip, finished_path, release
from aru.output.folder import OutputFolder
from aru.output.tables import Table

# A file smaller than this that has no whole header never got as far as its audio.
_MAX_HEADER_BYTES = 4_096

log = logging.getLogger(__name__)


def repair_clips(folder: OutputFolder, table: Table) -> None:
    """Safe to kill and run again."""

    def cell(path: Path) -> str:
        return path.relative_to(folder.path).as_posix()

    parts = sorted(part for part in folder.clips.glob(f"*/*{OPEN_SUFFIX}") if not part.name.startswith("._"))
    part_of = {cell(finished_path(part, suffix)): part for part in parts for suffix in (".wav", ".flac")}
    listed = {row["clip"] for row in table.rows() if row["clip"] in part_of} if parts else set()
    for clip in listed:
        release(part_of[clip], folder.path / clip)
    for part in filter(Path.exists, parts):
        finished_path(part, ".flac").unlink(missing_ok=True)
        _recover(part, cell(finished_path(part, ".wav")), table)


def _recover(part: Path, cell: str, table: Table) -> None:
    try:
        with part.open("r+b") as file:
            clip = OpenClip.reopen(part, file)
            clip.recount_muted()
            row = guano.row_of(clip.fields, clip.length_s, cell)
            clip.seal()
            clip.sync()
    except (KeyError, ValueError):
        if part.stat().st_size > _MAX_HEADER_BYTES:
            aside = part.rename(finished_path(part, ".damaged"))
            log.warning("An unfinished clip has no readable header. Its bytes are in %s.", aside)
        else:
            part.unlink()
        return
    if not clip.length_s:
        part.unlink()
        return
    table.add(row.cells())
    table.sync()
    release(part, clip.path(".wav"))
    log.warning("The last run was cut off. Recovered %.1f s in %s.", clip.length_s, cell)
