"""Kill runs at random steps, start them again in the same folder, and check all that they left.

Each run is a fork, which costs no start-up, and power_cut.c kills it at a write, sync, rename or deletion
that the seed chooses. Two kills in three also stand for a simulated power cut: each sector that was
not synced is left old or new, files lose part of their growth or hold zeros there, and the latest
unsynced renames are undone.
"""

import ctypes
import itertools
import json
import logging
import mmap
import os
import random
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import guano
import numpy as np
import soundfile

from aru.batch import batch
from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.batch.threshold import ThresholdChange
from aru.config import Config, StorageConfig
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from tests.testbed.loudness import Targets
from tests.testbed.needs import ROOT
from tests.testbed.outputs import clips_in, query, rows, spans
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, record

RATE_HZ = 16_000
KINDS = ("live", "files", "migration")
_LOUD_S, _CYCLE_S = 9, 14
_SECTOR_BYTES = 512
_KILLS_PER_FOLDER = 5
_KILLED = 9
# The end of a clip that was cut off may not have been synced.
_UNSYNCED_FRAMES = 5 * RATE_HZ // 2


def kill_repeatedly(folder, kind, kills, seed=0):
    """Raises if anything is amiss. Gives the most seconds of audio and of effort that one kill lost."""
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "power_cut.so")
        source = Path(__file__).with_name("power_cut.c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-w", "-o", library, source], check=True)
        command = [
            sys.executable,
            "-m",
            "tests.testbed.killing",
            folder,
            scratch,
            kind,
            str(kills),
            str(seed),
        ]
        environment = {**os.environ, "LD_PRELOAD": str(library), "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def sound(start_frame, frames):
    """Nine loud seconds in every fourteen. Each sample tells its own position."""
    at = np.arange(start_frame, start_frame + frames)
    return (1 + at % 251 + 20_000 * (at % (_CYCLE_S * RATE_HZ) < _LOUD_S * RATE_HZ)).astype(np.int16)


class Killer:
    def __init__(self, folder, scratch, seed):
        self.out, self.scratch = folder / "out", scratch
        self.chance = random.Random(seed)
        self.kills = 0
        self._shadows = scratch / "shadows"

    def start_afresh(self):
        for folder in self.out, self._shadows:
            shutil.rmtree(folder, ignore_errors=True)
        self._shadows.mkdir()

    def live_and_die(self, work, max_steps):
        """One life in five is short, so that it ends while it repairs what the last one left."""
        steps = self.chance.randint(1, max_steps if self.chance.random() < 0.8 else 60)
        if not (pid := os.fork()):
            try:
                ctypes.CDLL(None).arm(bytes(self.out), bytes(self._shadows), ctypes.c_long(steps))
                work()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, _KILLED), "the run died by itself"
        self.kills += status == _KILLED
        if self.chance.random() < 2 / 3:
            self._cut_power()

    def repaired_copy(self):
        """So that the next life still finds the folder as the kill left it."""
        copy = self.scratch / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        if self.out.exists():
            shutil.copytree(self.out, copy)
        with open_store(OutputFolder(copy)):
            pass
        check_matched(copy)
        return copy

    def _cut_power(self):
        for shadow in sorted(self._shadows.glob("%*")):
            if (path := Path(f"{self.out}{shadow.name.replace('%', '/')}")).is_file():
                path.write_bytes(self._torn(shadow.read_bytes(), path.read_bytes()))
        unsynced, notes = [], self._shadows / "list"
        for kind, first, second in (
            (line.split("\t") for line in notes.read_text().splitlines()) if notes.exists() else ()
        ):
            if kind == "rename":
                unsynced.append((Path(first), Path(second)))
            else:
                unsynced = [each for each in unsynced if str(each[1].parent) != first]
        for old, new in reversed(unsynced[self.chance.randint(0, len(unsynced)) :]):
            if new.exists() and old.parent.exists() and not old.exists():
                new.rename(old)
        shutil.rmtree(self._shadows)
        self._shadows.mkdir()

    def _torn(self, old, new):
        chance, sizes = self.chance, sorted((len(old), len(new)))
        size = chance.choice([*sizes, chance.randint(*sizes)])
        old, new, share_new = old.ljust(size, b"\0"), new + old[len(new) :], chance.choice([0, 0.5, 0.9, 1])
        starts = range(0, size, _SECTOR_BYTES)
        return b"".join(
            (new if chance.random() < share_new else old)[at : at + _SECTOR_BYTES] for at in starts
        )[:size]


def check_matched(out):
    table = rows(out)
    assert sorted(row["clip"] for row in table if row["clip"]) == clips_in(out)
    assert query(out, "PRAGMA integrity_check") == [("ok",)] and not query(out, "PRAGMA foreign_key_check")
    assert [(row["id"], row["clip"]) for row in table] == query(out, "SELECT id, clip FROM detections")
    assert len({row["id"] for row in table}) == len(table)
    assert not list(out.glob("set-aside/*/ledger*")), "the ledger was damaged"


def kill_recorders(killer):
    chance, heard_s, shared = killer.chance, {}, np.frombuffer(mmap.mmap(-1, 8), float)

    def sound_at(at_s, frames):
        shared[0] = at_s + frames / RATE_HZ
        return sound(round(at_s * RATE_HZ), frames).astype(np.int32)[:, None] << 16

    for life in map(str, range(_KILLS_PER_FOLDER)):
        storage = StorageConfig(str(killer.out), clips=chance.choice(["wav", "wav", "flac", "none"]))
        config, microphone = (
            Config(site=life, storage=storage),
            SimulatedMicrophone(SimulatedClock(), sound_at),
        )
        shared[0] = 0
        killer.live_and_die(lambda c=config, m=microphone: record(c, m, 1_000), 700)
        heard_s[life] = float(shared[0])
    return _losses(killer.repaired_copy(), heard_s)


def _losses(out, heard_s):
    table, losses_s = rows(out), []
    effort = rows(out / "effort.csv") if (out / "effort.csv").exists() else []
    assert all(row["clock"] == "verified" for row in (*table, *effort))
    for life, until_s in heard_s.items():
        own = [row for row in table if row["site"] == life]
        assert all(end_s <= start_s for (_, end_s), (start_s, _) in itertools.pairwise(spans(own)))
        is_kept = np.zeros(round(until_s * RATE_HZ), bool)
        for row, span_s in zip(own, spans(own), strict=True):
            start, end = (round(edge_s * RATE_HZ) for edge_s in span_s)
            is_kept[start:end] = True
            if row["clip"]:
                clip = soundfile.read(out / row["clip"], dtype="int16")[0]
                is_kept[start:end] = is_exact = clip == sound(start, end - start)
                assert is_exact[:-_UNSYNCED_FRAMES].all() if row is own[-1] else is_exact.all()
                assert not clip[~is_exact].any()
        missed = np.flatnonzero((sound(0, len(is_kept)) > 1_000) & ~is_kept)
        audio_s = until_s - missed[0] / RATE_HZ if len(missed) else 0
        effort_s = until_s - sum(float(row["heard_s"]) for row in effort if row["site"] == life)
        losses_s.append((audio_s, effort_s))
    return losses_s


def kill_batches(killer):
    """The runs differ, so that they also replace results, cut them again, and move them in place and time."""
    chance, card = killer.chance, killer.scratch / "card"
    paths = [card / f"A_20240501_0{hour}0000.wav" for hour in range(4)]
    if not card.exists():
        card.mkdir()
        for hour, path in enumerate(paths):
            soundfile.write(path, sound((8 + hour) * RATE_HZ, 9 * RATE_HZ), RATE_HZ)
        for site in "north", "south":
            (card / site).write_text(f"serial,site,clock_offset_s\nA,{site},{len(site) * (site < 's')}\n")

    def score(out, threshold=None, **settings):
        detector, check = Detector(Targets(), threshold), ThresholdChange(paths, lambda _: None).check
        with open_run(detector, RunSettings(out, **settings), check_threshold=check) as run:
            list(batch.Batch(run, paths, lambda: False).process())

    def check_clips(out):
        for row in rows(out):
            start, end = (round(float(row[edge]) * RATE_HZ) for edge in ("start_s", "end_s"))
            source = soundfile.read(row["file"], dtype="int16")[0]
            assert np.array_equal(soundfile.read(out / row["clip"], dtype="int16")[0], source[start:end])
            if row["clip"].endswith(".wav"):
                tags = guano.GuanoFile(str(out / row["clip"]), strict=True)
                time = tags["Timestamp"].isoformat(timespec="milliseconds")
                assert (time, tags.get("ARU|Site", "")) == (row["timestamp"], row["site"])

    for life in range(_KILLS_PER_FOLDER):
        batch.COMMIT_S = chance.choice([0, 60])
        settings = {"clips": chance.choice(["wav", "flac"]), "audit_share": life // 2 / 2}
        settings["deployments"] = chance.choice([None, card / "north", card / "south"])
        settings["threshold"] = chance.choice([None, 0.001, 0.9])
        killer.live_and_die(lambda s=settings: score(killer.out, **s), 400)
        check_clips(killer.repaired_copy())
    last = {"audit_share": 1, "deployments": card / "north"}
    score(killer.out, **last)
    if not (fresh := killer.scratch / "fresh").exists():
        score(fresh, **last)
    check_matched(killer.out)
    check_clips(killer.out)
    for name in "detections.csv", "recordings.csv", "calls.csv":
        assert _comparable(killer.out / name) == _comparable(fresh / name)
    return []


def _comparable(table):
    return sorted(list((row | {"run": "", "clip": ""}).values()) for row in rows(table))


def kill_migrations(killer):
    def migrate(out):
        with open_store(OutputFolder(out)):
            pass

    released = ROOT / "tests/released/0.1.0/folders" / killer.chance.choice(["files", "killed", "live"])
    if not (whole := killer.scratch / released.name).exists():
        migrate(shutil.copytree(released, whole))
    shutil.copytree(released, killer.out)
    for _ in range(2):
        killer.live_and_die(lambda: migrate(killer.out), 120)
        copy = killer.repaired_copy()
        for path in *whole.glob("*.csv"), *(whole / clip for clip in clips_in(whole)):
            assert (copy / path.relative_to(whole)).read_bytes() == path.read_bytes(), path
    return []


if __name__ == "__main__":
    logging.getLogger("aru").addHandler(logging.NullHandler())
    _, folder, scratch, kind, kills, seed = sys.argv
    killer, losses_s = Killer(Path(folder).resolve(), Path(scratch), int(seed)), [(0.0, 0.0)]
    while killer.kills < int(kills):
        killer.start_afresh()
        losses_s += dict(zip(KINDS, (kill_recorders, kill_batches, kill_migrations), strict=True))[kind](
            killer
        )
    audio_s, effort_s = np.max(losses_s, axis=0)
    print(json.dumps({"kills": killer.kills, "audio_s": audio_s, "effort_s": effort_s}))
