"""Kill a recorder at random moments, and report the most that any kill lost.

python -m benchmarks.recorder_kills [--kills 200] [--folder DIR]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.killing import kill_repeatedly
from tests.outputs import rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--folder", type=Path, help="on the file system to try")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        out = Path(scratch, "out")
        audio_s, effort_s = kill_repeatedly(out, options.kills).max(axis=0)
        print(f"{options.kills} kills; {len(rows(out))} rows, each with its exact clip, and no other clip")
    print(f"The most lost: {audio_s:.2f} s of audio, {effort_s:.2f} s of effort")
    sys.exit(bool(max(audio_s, effort_s) > 5))


if __name__ == "__main__":
    main()
