"""A day of 48 kHz audio through the recorder at full speed: its memory, its writes and its drift.

    python -m benchmarks.recorder.day [--hours 24] [--model NAME]

The demo's minute repeats, from a simulated sound card that runs 100 parts in a million slow. All is real from
there on, including the clips, which need about 3.5 GB in the temporary folder.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np

import aru
from aru.config import Config, StorageConfig
from aru.resources import DEFAULT_MODEL
from tests.testbed.outputs import rows
from tests.testbed.simulated import START, SimulatedClock, SimulatedMicrophone, simulated_recorder

RATE_HZ = 48_000
DRIFT = 100e-6
# In another process, since making it takes more memory than the recorder does.
MAKE_MINUTE = """import sys, soxr
from aru.audio import demo
soxr.resample(demo.soundscape(), demo.RATE_HZ, 48_000).tofile(sys.argv[1])"""


def figure(file, key):
    return int(Path("/proc/self", file).read_text().split(f"{key}:")[1].split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        minute, out = Path(scratch, "minute.raw"), Path(scratch, "out")
        subprocess.run([sys.executable, "-c", MAKE_MINUTE, minute], check=True)

        def sound_at(at_s, frames):
            start = round(at_s / (1 + DRIFT) * RATE_HZ) % (60 * RATE_HZ)
            return np.fromfile(minute, np.int16, frames, offset=2 * start).astype(np.int32)[:, None] << 16

        microphone = SimulatedMicrophone(SimulatedClock(), sound_at, RATE_HZ, DRIFT)
        config, model = Config(storage=StorageConfig(str(out))), aru.load_model(options.model)
        recorder = simulated_recorder(config, microphone, options.hours * 3_600, model)
        began_s, began_bytes, sizes_mb = time.process_time(), figure("io", "write_bytes"), []
        for _ in recorder.record():
            if microphone.clock.elapsed_s >= (len(sizes_mb) + 1) * options.hours * 150:
                sizes_mb.append(figure("status", "VmRSS") * 1.024e-3)
        cpu_s, peak_mb = time.process_time() - began_s, figure("status", "VmHWM") * 1.024e-3
        written_mb, kept_mb = (
            (figure("io", "write_bytes") - began_bytes) / 1e6,
            recorder.totals.kept_bytes / 1e6,
        )
        table, effort = rows(out), rows(out / "effort.csv")
    errors_s = [
        (datetime.fromisoformat(row["timestamp"]) - START).total_seconds()
        - float(row["start_s"]) * (1 + DRIFT)
        for row in table
    ]
    print(f"Model {model.file.name}: {options.hours:g} h in {cpu_s:.0f} s of CPU, {len(table)} clips")
    print(f"Resident MB through the run: {' '.join(f'{mb:.1f}' for mb in sizes_mb)}; peak {peak_mb:.1f}")
    print(f"{len(effort)} rows of effort, {sum(float(row['lost_s']) for row in effort):.2f} s lost")
    print(f"Wrote {written_mb:.0f} MB to keep {kept_mb:.0f} MB")
    print(f"Worst timestamp off by {np.abs(errors_s).max():.3f} s")


if __name__ == "__main__":
    main()
