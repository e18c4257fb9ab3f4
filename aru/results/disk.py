"""Writing so that a power cut leaves the old or the new, and never half of either."""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path
from typing import IO, Any


def sync(file: IO[Any]) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """A new file's name is safe only once its folder is. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_drive(folder: Path) -> None:
    """Wait once for all that was written to the folder's drive. Windows has no such call."""
    if sys.platform == "linux":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(code := ctypes.get_errno(), os.strerror(code), str(folder))
        finally:
            os.close(descriptor)
    elif sys.platform != "win32":
        os.sync()


def move(source: Path, target: Path) -> None:
    """Rename a file. To another drive it is copied, and the source goes only once the copy is safe."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        draft = target.with_name(f".{target.name}.new")
        with source.open("rb") as old, draft.open("wb") as new:
            shutil.copyfileobj(old, new)
            sync(new)
        draft.replace(target)
        sync_folder(target.parent)
        source.unlink()


def replace_text(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_bytes(path: Path, content: bytes) -> None:
    """For files that can be made again. A kill leaves no half file, and nothing waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_bytes(content)
    draft.replace(path)


def try_lock(file: IO[Any]) -> bool:
    """Lock an open file if no other process has. The system lets go when it is closed or the process dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            # Windows also bars reading a locked byte, so lock one far past the end.
            os.lseek(file.fileno(), 2**30, os.SEEK_SET)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            os.lseek(file.fileno(), 0, os.SEEK_SET)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
