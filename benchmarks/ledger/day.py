"""What a simulated day of recording writes to the card beyond its clips, and how large its ledger grows.

    python -m benchmarks.ledger.day [--hours 24] [--songs-per-minute 5]

The microphone is simulated, at 16 kHz, and the model scores loudness. The temporary folder must be on a disk,
since Linux counts no writes to memory, and needs 1.2 GB.
"""

import argparse
import tempfile
from pathlib import Path

from aru.config import Config, StorageConfig
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, simulated_recorder

SONG_S = 2


def written_bytes():
    return int(Path("/proc/self/io").read_text().split("write_bytes:")[1].split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--songs-per-minute", type=float, default=5)
    options = parser.parse_args()
    quiet = forest()(0, 0)
    song, period_s = quiet * 301, 60 / options.songs_per_minute
    microphone = SimulatedMicrophone(
        SimulatedClock(), lambda at_s, _: song if at_s % period_s < SONG_S else quiet
    )
    with tempfile.TemporaryDirectory() as out:
        config = Config(name="pi-3d1d1c36", site="Wytham Woods", storage=StorageConfig(out))
        recorder, began_bytes = simulated_recorder(config, microphone, options.hours * 3_600), written_bytes()
        for _ in recorder.record():
            pass
        beyond_mb = (written_bytes() - began_bytes - recorder.totals.kept_bytes) / 1e6
        ledger_mb = sum(path.stat().st_size for path in Path(out).glob("ledger*")) / 1e6
    print(
        f"{options.hours:g} h, {recorder.totals.segments} clips of {recorder.totals.kept_bytes / 1e6:.0f} MB"
    )
    print(f"Written beyond their samples: {beyond_mb:.1f} MB. The ledger: {ledger_mb:.2f} MB.")


if __name__ == "__main__":
    main()
