"""A microphone's own gain, through the mixer of ALSA or of a sound server."""

import os
import re
import subprocess
from contextlib import suppress

_PATIENCE_S = 3
_FAILURES = (OSError, subprocess.SubprocessError)


def set_gain(device_name: str, gain_db: float | None) -> float | None:
    """Set the gain, if one is given. Gives what it now is, or None if the microphone has no such control."""
    with suppress(*_FAILURES):
        card = re.search(r"\(hw:(\d+),", device_name)
        return _set_in_alsa(card[1], gain_db) if card else _set_in_server(gain_db)
    return None


def _set_in_alsa(card: str, gain_db: float | None) -> float | None:
    for control in _run("amixer", "-c", card, "scontents").split("Simple mixer control ")[1:]:
        if "cvolume" in control:
            if gain_db is not None:
                control = _run(
                    "amixer", "-c", card, "--", "sset", control.partition("\n")[0], "capture", f"{gain_db}dB"
                )
            return _number(r"Capture \d+ \[\d+%\] \[(-?[\d.]+)dB\]", control)
    return None


def _set_in_server(gain_db: float | None) -> float | None:
    if gain_db is not None:
        # As a factor, since pactl takes decibels with a sign for a change.
        _run("pactl", "set-source-volume", "@DEFAULT_SOURCE@", f"{10 ** (gain_db / 20):.6f}")
    return _number(r"(-?[\d.]+) dB", _run("pactl", "get-source-volume", "@DEFAULT_SOURCE@"))


def _run(*command: str) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.check_output(
        command, stdin=subprocess.DEVNULL, timeout=_PATIENCE_S, env=environment, text=True
    )


def _number(pattern: str, text: str) -> float | None:
    return float(match[1]) if (match := re.search(pattern, text)) else None
