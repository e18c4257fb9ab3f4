"""A capture process that is paused, as on a board that is short of memory or a laptop that sleeps."""

import os
import signal
import time
from datetime import datetime

import soundfile

from aru.audio import capture
from tests.cli.test_detect_microphone import capture_pid, listening, stop, total
from tests.testbed.outputs import rows, wait_until
from tests.testbed.virtual_microphone import RATE_HZ, virtual_microphone


def test_sound_has_its_true_time_after_the_recorder_and_its_capture_were_both_stopped(tmp_path):
    with virtual_microphone() as microphone:
        played = microphone.hiss().tobytes()
        with listening(microphone, tmp_path, "--threshold", "0") as process:
            wait_until(lambda: any(tmp_path.rglob("*.part")))
            both = process.pid, capture_pid(process)
            for sent, wait_s in (signal.SIGSTOP, 20), (signal.SIGCONT, 8):
                for pid in both:
                    os.kill(pid, sent)
                time.sleep(wait_s)
            wait_until(lambda: rows(tmp_path) and any(tmp_path.rglob("*.part")))
            stop(process)
    began_s = []
    for row in rows(tmp_path):
        clip = soundfile.read(tmp_path / row["clip"], dtype="int32")[0]
        into_hiss_s = (played.index(clip[-1_000:].tobytes()) / 4 + 1_000 - len(clip)) / RATE_HZ
        began_s.append(datetime.fromisoformat(row["timestamp"]).timestamp() - into_hiss_s)
    assert len(began_s) > 1 and max(began_s) - min(began_s) < 1
    assert total(tmp_path, "lost_s") > 19


def test_a_long_pause_ends_the_stream_before_any_stale_sound_is_passed_on(monkeypatch):
    backlog = capture.Backlog(2**20)
    for now_s in 100, 101, 121:
        monkeypatch.setattr(capture.time, "monotonic", lambda now_s=now_s: now_s)
        backlog.put(b"sound", False)
    backlog.end()
    assert [capture.PACKET_HEAD.unpack_from(packet)[0] for packet in iter(backlog.get, b"")] == [100, 101]
