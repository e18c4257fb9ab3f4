"""Output folders with made-up rows, in the tables of format 1, from which a ledger is built."""

import json
import os
from datetime import datetime, timedelta
from itertools import count

import numpy as np
import soundfile

from aru import text
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from aru.results.views import COLUMNS, line

DAWN = datetime.fromisoformat("2027-05-01T05:00:00+01:00")
RATE_HZ = 16_000
DETECTION_COLUMNS, EFFORT_COLUMNS = COLUMNS["detections"].split()[:14], COLUMNS["effort"].split()


def whistle(rate_hz=RATE_HZ, pitch_hz=3_000):
    """A second of tone with a second of padding on each side."""
    time_s = np.arange(3 * rate_hz) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.003, len(time_s))
    return noise + 0.3 * np.sin(2 * np.pi * pitch_hz * time_s) * (np.abs(time_s - 1.5) < 0.5)


class Results:
    def __init__(self, path, site="", recorder="", channel=1, position=None):
        self.path, self._site, self._recorder = path, site, recorder
        self._numbers = count()
        (path / "runs").mkdir(parents=True)
        (path / "aru.json").write_text('{"format_version": 1}')
        run = {"run": 1, "started": str(path), "site": site, "recorder": recorder, "channel": channel}
        (path / "runs/00001.json").write_text(json.dumps(run | {"position": position}))
        self._append("detections.csv", [DETECTION_COLUMNS])

    def detect(self, time=DAWN, score=0.9, label="bird", file="mic", clock="verified", sound=None, **clip):
        """`sound` is a file to link to, samples, or False for no clip. Gives the clip's path."""
        number = next(self._numbers)
        suffix, rate_hz = clip.get("suffix", "wav"), clip.get("rate_hz", RATE_HZ)
        name = "" if sound is False else f"clips/{time.date() if time else 'undated'}/{number}.{suffix}"
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(sound, os.PathLike):
            os.link(sound, path)
        elif name:
            soundfile.write(path, whistle(rate_hz) if sound is None else sound, rate_hz, clip.get("subtype"))
        span_s = (10.0 * number, 10.0 * number + clip.get("length_s", 3))
        finding = (text.timestamp(time), text.cell(label), score, name, "cnn", 0.5)
        origin = (1, text.cell(self._recorder), text.cell(self._site), clock if file == "mic" else "")
        row = (text.path_cell(file), *span_s, *finding, *origin, clip.get("muted_s", 0))
        self._append("detections.csv", [row])
        return path

    def listen(self, start, minutes, use="heard", fault="", clock="verified"):
        cells = dict.fromkeys(EFFORT_COLUMNS, 0) | {f"{use}_s": 60, "fault": fault, "run": 1, "clock": clock}
        cells |= {"recorder": text.cell(self._recorder), "site": text.cell(self._site)}
        times = (text.timestamp(start + timedelta(minutes=minute)) for minute in range(minutes))
        self._append("effort.csv", ((cells | {"timestamp": time}).values() for time in times), EFFORT_COLUMNS)

    def finish_file(self, file, time, duration_s, size_bytes):
        columns = ("file", "timestamp", "duration_s", "kept_s", "size_bytes", "kept_bytes", "run")
        row = (text.path_cell(file), text.timestamp(time), duration_s, 0, size_bytes, 0, 1)
        self._append("recordings.csv", [row], columns)

    def migrate(self):
        with open_store(OutputFolder(self.path)):
            pass

    def _append(self, table, rows, header=None):
        with (self.path / table).open("ab") as file:
            file.writelines(map(line, [header] if header and not file.tell() else []))
            file.writelines(map(line, rows))
