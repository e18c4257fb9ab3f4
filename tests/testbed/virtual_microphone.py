"""A private PulseAudio server whose one sink PortAudio sees as the microphone `vmic`."""

import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import soundfile

from tests.testbed.needs import need, need_program
from tests.testbed.outputs import PATIENCE_S, running, wait_until

RATE_HZ = 48_000


class VirtualMicrophone:
    """It gives exact zeros, as a dead microphone does, unless something is played."""

    def __init__(self, home, stack, bits, channels):
        self._channels = channels
        self._home, self._stack, self._bits = Path(home), stack, bits
        self._socket = self._home / "socket"
        self.env = {
            **os.environ,
            "HOME": home,
            "XDG_RUNTIME_DIR": home,
            "PULSE_SERVER": f"unix:{self._socket}",
        }
        (self._home / ".asoundrc").write_text(
            'pcm.vmic { type pulse; device vmic.monitor; hint { show on; description "vmic" } }'
        )

    def plug_in(self):
        self._socket.unlink(missing_ok=True)
        sink = f"sink_name=vmic rate={RATE_HZ} channels={self._channels} format=s{self._bits}le norewinds=1"
        # As a sound card's channels are named, and not as PulseAudio would name them.
        sink += " channel_map=front-left,front-right,rear-left,rear-right" * (self._channels == 4)
        self.server = self._start(
            *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
            *("--disable-shm=yes", "-L", f"module-null-sink {sink}"),
            *("-L", f"module-native-protocol-unix socket={self._socket} auth-anonymous=1"),
        )
        wait_until(self._socket.exists)

    def unplug(self):
        self.server.kill()
        self.server.wait()

    def play(self, path):
        command = ["paplay", "-d", "vmic", "--no-remap", path]
        subprocess.run(command, env=self.env, check=True, timeout=PATIENCE_S)

    def hiss(self):
        """Start two minutes of faint noise that uses the lowest bit. Gives its samples, as int32."""
        noise = np.random.default_rng(0).integers(-(2**23), 2**23, 120 * RATE_HZ, np.int32)
        noise &= -1 << (32 - self._bits)
        soundfile.write(self._home / "hiss.wav", noise, RATE_HZ, "PCM_32")
        self._start("paplay", "-d", "vmic", "--latency-msec=5000", self._home / "hiss.wav")
        return noise

    def _start(self, *command):
        return self._stack.enter_context(running(*command, env=self.env, stderr=subprocess.DEVNULL))


@contextmanager
def virtual_microphone(bits=16, channels=1):
    need_program("pulseaudio", "pulseaudio")
    need_program("paplay", "pulseaudio-utils")
    need(find_library("portaudio"), "needs PortAudio, from the system package libportaudio2")
    plugin = any(Path("/usr").glob("lib*/*/alsa-lib/libasound_module_pcm_pulse.so"))
    need(plugin, "needs ALSA's PulseAudio plugin, from the system package libasound2-plugins")
    # Not pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        microphone = VirtualMicrophone(home, stack, bits, channels)
        microphone.plug_in()
        yield microphone
