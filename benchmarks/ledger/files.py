"""Many short files through one run: the cost of each, the memory, and a rerun with nothing to do.

    python -m benchmarks.ledger.files [--files 1000 100000]

Each file is a quarter of a second, and one in ten keeps a clip. The model scores loudness, in one process, so
that nearly all of the cost is that of finding, reading and storing.
"""

import argparse
import os
import struct
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from aru.audio import riff
from aru.audio.samples import AudioFormat, Encoding
from aru.cli.detecting import DetectRequest, detect_files
from aru.config import Config, StorageConfig
from aru.model.loading import load_model
from aru.pipeline.loop import Detector
from tests.testbed.loudness import Loudness, pcm16, tones

RECORDERS = 10


def make_cards(root, files):
    sounds = [pcm16(tones(0.25, spans_s)).tobytes() for spans_s in ([], [(0, 0.1)])]
    header = riff.header(AudioFormat(16_000, 1, Encoding.PCM_16), b"", len(sounds[0]))
    for number in range(files):
        recorder, minute = divmod(number, files // RECORDERS)
        start = datetime(2024, 5, 1) + timedelta(minutes=minute)
        path = root / f"card-{recorder}/{start:%Y%m%d}/S4A0{recorder}_{start:%Y%m%d_%H%M%S}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + sounds[number % 10 == 0][:-4] + struct.pack("<hh", *divmod(number, 1_000)))


def timed_run(cards, out):
    """Gives seconds, seconds of CPU and megabytes, of a process of its own."""
    began_s = time.perf_counter()
    if not (pid := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        request = DetectRequest(Config(storage=StorageConfig(str(out))), Detector(Loudness()), None, [], None)
        # So that the memory includes a real model's.
        load_model().scorer()
        os._exit(detect_files(request, [cards], 1, [], yes=False))
    _, status, usage = os.wait4(pid, 0)
    assert not status
    return time.perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1.024e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[1_000, 100_000])
    for files in parser.parse_args().files:
        with tempfile.TemporaryDirectory() as scratch:
            cards, out = Path(scratch, "cards"), Path(scratch, "out")
            make_cards(cards, files)
            for name in "run", "rerun":
                wall_s, cpu_s, memory_mb = timed_run(cards, out)
                each = f"{1e3 * wall_s / files:.2f} ms a file ({1e3 * cpu_s / files:.2f} of CPU)"
                print(f"{files} files, {name}: {wall_s:.1f} s, {each}, {memory_mb:.0f} MB", flush=True)
            print(f"The ledger: {(out / 'ledger.sqlite').stat().st_size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
