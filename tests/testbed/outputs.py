"""Running `aru-detect` as a user does, and reading what it leaves."""

import csv
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

ARU_DETECT = Path(sys.executable).with_name("aru-detect")
# Only to end a test that hangs. On a busy machine, starting a process can take a minute.
PATIENCE_S = 600


def detect(*arguments, **options):
    done = subprocess.run([ARU_DETECT, *arguments], capture_output=True, timeout=PATIENCE_S, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, patience_s=PATIENCE_S):
    deadline_s = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.02)


def rows(path):
    with (path / "detections.csv" if path.is_dir() else path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def spans(table):
    return [(float(row["start_s"]), float(row["end_s"])) for row in table]


def query(out, sql, *values):
    """As a user would ask the ledger, with none of aru's code."""
    with closing(sqlite3.connect(Path(out, "ledger.sqlite"))) as ledger:
        return ledger.execute(sql, values).fetchall()


def clips_in(out):
    return sorted(
        path.relative_to(out).as_posix() for path in Path(out, "clips").rglob("*") if path.is_file()
    )


def outcome(out):
    """All that a folder holds, apart from which run made it."""

    def content(path):
        if path.suffix == ".csv":
            return [row | {"run": ""} for row in rows(path)]
        if path.suffix == ".sqlite":
            return query(out, "SELECT id, s.timestamp, steps FROM scores s JOIN recordings USING (recording)")
        return re.sub(rb"ARU\|Run: \d", b"", path.read_bytes())

    files = (path for path in Path(out).rglob("*") if path.is_file() and path.parent.name != "runs")
    return {path.relative_to(out).as_posix(): content(path) for path in files}
