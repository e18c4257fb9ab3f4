"""A recorder on the virtual microphone in real time: its CPU, its memory, and whether it loses a sample.

    python -m benchmarks.recorder.live [--minutes 30] [--model NAME] [--load]

Everything is kept, which is the most work. The sound is the demo's, with noise that never repeats in its
lowest bits, and the clips must match it sample for sample. `--load` keeps every core busy.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile
import soxr

from aru.audio import demo
from aru.resources import DEFAULT_MODEL
from tests.testbed.outputs import rows, running
from tests.testbed.virtual_microphone import RATE_HZ, virtual_microphone


def write_sound(path, minutes):
    minute = soxr.resample(demo.soundscape()[:, 0], demo.DEMO_RATE_HZ, RATE_HZ)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16") as file:
        for index in range(minutes):
            file.write(minute ^ np.random.default_rng(index).integers(0, 8, len(minute), np.int16))


def usage(pid):
    """CPU seconds and proportional megabytes of a process and its children."""
    cpu_s = size_mb = 0
    for each in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        ticks = Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()[11:15]
        cpu_s += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        size_mb += int(Path(f"/proc/{each}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1e3
    return cpu_s, size_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--load", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, virtual_microphone() as microphone, ExitStack() as stack:
        sound, out = Path(scratch, "sound.wav"), Path(scratch, "out")
        write_sound(sound, options.minutes + 1)
        for _ in range(os.cpu_count() * options.load):
            stack.enter_context(running(sys.executable, "-c", "while True: pass"))
        stack.enter_context(running("paplay", "-d", "vmic", "--latency-msec=5000", sound, env=microphone.env))
        time.sleep(2)
        command = (sys.executable, "-c", "from aru.cli.main import detect; detect()", "--mic")
        arguments = ("--device", "vmic", "--model", options.model, "--threshold", "0", "--out", out)
        process = stack.enter_context(
            running(*command, *arguments, env=microphone.env, stdout=subprocess.DEVNULL)
        )
        time.sleep(10)
        began_s, began_cpu_s = time.monotonic(), usage(process.pid)[0]
        loads, sizes_mb = [], []
        for _ in range(options.minutes):
            time.sleep(60)
            cpu_s, size_mb = usage(process.pid)
            loads.append(os.getloadavg()[0])
            sizes_mb.append(size_mb)
        share = (cpu_s - began_cpu_s) / (time.monotonic() - began_s)
        process.terminate()
        process.wait()
        table, effort = rows(out), rows(out / "effort.csv")
        kept = b"".join(soundfile.read(out / row["clip"], dtype="int16")[0].tobytes() for row in table)
        played = sound.read_bytes()
        is_whole = played.startswith(kept, played.find(kept[:RATE_HZ]))
    first, last = (datetime.fromisoformat(row["timestamp"]) for row in (table[0], table[-1]))
    drift_s = (last - first).total_seconds() - float(table[-1]["start_s"]) + float(table[0]["start_s"])
    print(f"Model {table[0]['model']}; {os.cpu_count()} cores, load {min(loads):.1f} to {max(loads):.1f}")
    print(f"CPU {share:.2%} of one core; memory of both processes {sizes_mb[0]:.0f} to {sizes_mb[-1]:.0f} MB")
    print(
        f"Kept {len(kept) / 2 / RATE_HZ:.1f} s, {'every sample as played' if is_whole else 'NOT AS PLAYED'}"
    )
    print(f"Overflows {sum(int(row['overflows']) for row in effort)}; clock minus samples {drift_s:+.3f} s")
    sys.exit(not is_whole)


if __name__ == "__main__":
    main()
