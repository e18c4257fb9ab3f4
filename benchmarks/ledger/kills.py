"""Kill runs at random steps, simulate power cuts, and report the most that any kill lost.

    python -m benchmarks.ledger.kills [--kills 1000] [--exfat]

It stops at the first clip without its row, row without its clip, wrong sample or damaged ledger. It needs
gcc, and --exfat needs root, exfatprogs and exfat-fuse.
"""

import argparse
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests.testbed.killing import kill_repeatedly
from tests.testbed.small_disk import small_disk

SHARES = {"live": 0.45, "files": 0.45, "migration": 0.1}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1_000)
    parser.add_argument("--exfat", action="store_true")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    most_s = 0
    with tempfile.TemporaryDirectory() as scratch:
        card = Path(scratch, "card")
        with small_disk(card, 64, "exfat") if options.exfat else nullcontext():
            for kind, share in SHARES.items():
                lost = kill_repeatedly(card, kind, round(share * options.kills), options.seed)
                most_s = max(most_s, lost["audio_s"], lost["effort_s"])
                losses = (
                    f"; at most {lost['audio_s']:.2f} s of audio and {lost['effort_s']:.2f} s of effort lost"
                )
                print(f"{kind}: {lost['kills']} kills, all matched{losses * (kind == 'live')}", flush=True)
    sys.exit(most_s > 5)


if __name__ == "__main__":
    main()
