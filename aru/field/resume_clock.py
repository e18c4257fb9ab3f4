"""On a board with a read-only system and no clock, every boot would begin at the same time.

This moves the clock on to where the output folder left off, so that runs follow one another. It needs root:

    python -m aru.field.resume_clock CONFIG
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from aru.config import read_config
from aru.field.clock import clock_witness
from aru.field.logbook import STATUS_S
from aru.results.folder import OutputFolder

if __name__ == "__main__":
    with suppress(FileNotFoundError):
        last_s = OutputFolder(read_config(Path(sys.argv[1])).storage.folder).status.stat().st_mtime + STATUS_S
        if last_s > time.time() and not clock_witness():
            subprocess.run(["date", "--set", f"@{last_s:.0f}"], check=True)
