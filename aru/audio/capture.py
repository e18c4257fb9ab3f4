"""The program that talks to PortAudio. It has a process of its own, which can be killed if PortAudio hangs.

Its argument is a request in JSON. It answers with a line of JSON, then a packet for each block of sound,
until its standard input closes. It imports no NumPy, to stay small and start fast.
"""

import json
import math
import os
import re
import struct
import subprocess
import sys
import time
from contextlib import closing, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any

from aru.audio.gain import set_gain

BLOCK_S = 0.25
# Before each block: when it ended on the monotonic clock, and whether sound was lost just before it.
PACKET_HEAD = struct.Struct("<d?")
# PortAudio widens every integer format to this one by adding zero bits.
SAMPLE_TYPE = "int32"
_PREFERRED_RATE_HZ = 48_000
_DEVICE_BUFFER_S = 1.0
# After a longer pause a sound server can stay behind for good, and only a new stream is on time again.
_MAX_PAUSE_S = 4
# Sound servers claim this many inputs or more, whatever microphone is behind them.
_VIRTUAL_CHANNELS = 32
_ASKING_S = 3
_PROCESS_KEY = "application.process.id"


class CaptureError(Exception):
    """Why there will be no sound, and the remedy."""


class Backlog:
    """Carries packets from the audio thread, which never waits, to a reader that may fall behind."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._waiting: SimpleQueue[bytes] = SimpleQueue()
        self._has_lost = False
        self._last_put_s = math.inf

    def put(self, data: bytes, overflowed: bool) -> None:
        pause_s, self._last_put_s = time.monotonic() - self._last_put_s, time.monotonic()
        if pause_s > _MAX_PAUSE_S:
            self.end()
        elif self._waiting.qsize() * len(data) >= self._max_bytes:
            self._has_lost = True
        else:
            self._waiting.put(PACKET_HEAD.pack(time.monotonic(), overflowed or self._has_lost) + data)
            self._has_lost = False

    def end(self) -> None:
        self._waiting.put(b"")

    def get(self) -> bytes:
        """Empty at the end."""
        return self._waiting.get()


def input_names(portaudio: Any) -> list[str]:
    return list(dict.fromkeys(device["name"] for device in _inputs(portaudio)))


def _inputs(portaudio: Any) -> list[Any]:
    """Windows lists a microphone once for each of its sound systems, which PortAudio calls host APIs."""
    return [device for device in portaudio.query_devices() if device["max_input_channels"]]


def open_stream(
    portaudio: Any, backlog: Backlog, device: str | None, channel: int, rate_hz: int | None
) -> tuple[Any, dict[str, Any]]:
    """A running stream, and a description of what it gives."""
    found = _find(portaudio, device)
    name, offered = found["name"], found["max_input_channels"]
    is_virtual = offered >= _VIRTUAL_CHANNELS and "(hw:" not in name
    # Asked for fewer channels than there are, a sound server averages them. Most microphones have one or two.
    channels = (_served_channels(portaudio, found["index"]) or max(2, channel)) if is_virtual else offered
    if channel > channels:
        raise CaptureError(
            f"The microphone '{name}' has no channel {channel}. Choose one from 1 to {channels}."
        )
    for offered_hz in rate_hz or _PREFERRED_RATE_HZ, round(found["default_samplerate"]):
        frames = round(offered_hz * BLOCK_S)
        try:
            stream = portaudio.RawInputStream(
                device=found["index"],
                samplerate=offered_hz,
                channels=channels,
                dtype=SAMPLE_TYPE,
                blocksize=frames,
                latency=_DEVICE_BUFFER_S,
                dither_off=True,
                callback=lambda data, _frames, _time, status: backlog.put(bytes(data), status.input_overflow),
                finished_callback=backlog.end,
            )
            stream.start()
        except portaudio.PortAudioError as error:
            cause = error
        else:
            return stream, {"name": name, "rate_hz": offered_hz, "channels": channels, "frames": frames}
    raise CaptureError(
        f"Cannot open the microphone '{name}' ({cause}). "
        "Check that it is plugged in and that no other program is using it."
    )


def _served_channels(portaudio: Any, device: int) -> int | None:
    """Those of the microphone to which PulseAudio or PipeWire connects us. None if `pactl` cannot tell."""

    def listed(kind: str) -> Any:
        command = ["pactl", "--format=json", "list", kind]
        return json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=_ASKING_S))

    failures = (OSError, LookupError, ValueError, subprocess.SubprocessError, portaudio.PortAudioError)
    with suppress(*failures), closing(portaudio.RawInputStream(device=device, channels=2)):
        ours = str(os.getpid())
        outputs = (
            output for output in listed("source-outputs") if output["properties"].get(_PROCESS_KEY) == ours
        )
        formats = {source["index"]: source["sample_specification"] for source in listed("sources")}
        for output in outputs:
            return int(re.findall(r"(\d+)ch", formats[output["source"]])[0])
    return None


def _find(portaudio: Any, device: str | None) -> Any:
    if device:
        matches = _matching(portaudio, device)
    else:
        default = [device for device in _inputs(portaudio) if device["index"] == portaudio.default.device[0]]
        # A Pi has no input of its own, so ALSA's default is often no microphone even when one is plugged in.
        matches = default or [device for device in _inputs(portaudio) if "(hw:" in device["name"]][:1]
    if len(matches) == 1:
        return matches[0]
    if matches:
        names = ", ".join(f"'{match['name']}'" for match in matches)
        raise CaptureError(f"Several microphones match '{device}'. Give --device one of {names}.")
    names = ", ".join(f"'{name}'" for name in input_names(portaudio))
    cause = f"No microphone matches '{device}'" if device else "There is no default microphone"
    remedy = f"Plug it in, or give --device one of {names}" if names else "None was found; plug one in"
    raise CaptureError(f"{cause}. {remedy}.")


def _matching(portaudio: Any, device: str) -> list[Any]:
    """The inputs of that name, or else with its words in order, in the first host API that has any."""
    wanted, exact, partial = device.lower(), [], []
    words = re.compile(".*".join(map(re.escape, wanted.split())))
    for candidate in _inputs(portaudio):
        full_name = f"{candidate['name']}, {portaudio.query_hostapis(candidate['hostapi'])['name']}".lower()
        if wanted in (candidate["name"].lower(), full_name):
            exact.append(candidate)
        elif words.search(full_name):
            partial.append(candidate)
    matches = exact or partial
    return [match for match in matches if match["hostapi"] == matches[0]["hostapi"]]


def _serve(request: dict[str, Any], backlog: Backlog) -> None:
    def answer(**fields: object) -> None:
        print(json.dumps(fields), flush=True)

    try:
        portaudio = import_module("sounddevice")
    except OSError as error:
        remedy = "Install it, as with `sudo apt install libportaudio2`."
        return answer(error=f"A microphone needs PortAudio ({error}). {remedy}", is_lasting=True)
    gain_db = request.pop("gain_db")
    try:
        name = _find(portaudio, request["device"])["name"]
        gain_db = set_gain(name, gain_db)
        _stream, description = open_stream(portaudio, backlog, **request)
    except CaptureError as refusal:
        return answer(error=str(refusal), inputs=input_names(portaudio))
    answer(**description, gain_db=gain_db, inputs=input_names(portaudio))
    while packet := backlog.get():
        sys.stdout.buffer.write(packet)
        sys.stdout.buffer.flush()
    # Closing a stream can hang.
    os._exit(0)


def _take_standard_input() -> int:
    """On Windows, a library that looks at standard input as it loads would wait for our read of it to end."""
    control_pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return control_pipe


def _end_with_parent(parent: int, control_pipe: int, backlog: Backlog) -> None:
    os.read(control_pipe, 1)
    backlog.end()
    if sys.platform == "win32":
        import _winapi

        # On Windows, a process whose parent has died still reports that parent's id.
        with suppress(OSError):
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(BLOCK_S)
    os._exit(1)


def main() -> None:
    request = json.loads(sys.argv[1])
    backlog, parent = Backlog(request.pop("backlog_bytes")), request.pop("parent")
    Thread(target=_end_with_parent, args=[parent, _take_standard_input(), backlog], daemon=True).start()
    _serve(request, backlog)


if __name__ == "__main__":
    main()
