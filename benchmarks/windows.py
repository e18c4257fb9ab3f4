"""Run the card workflow on Windows' own Python and wheels, under Wine, and compare its results with Linux's.

    python -m benchmarks.windows WORK_DIR

Needs x86-64 Linux, Debian's wine and wine64, micromamba and the real recordings. Python and its packages are
kept in WORK_DIR for the next time, and aru is built and installed afresh.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
import soundfile

from tests.testbed.needs import DATA
from tests.testbed.outputs import clips_in, query, rows, wait_until
from tests.testbed.virtual_microphone import virtual_microphone

ROOT = Path(__file__).parents[1]
PYTHON = "3.11"
# Typer loads it, and later ones need bcryptprimitives.dll. Windows has that, and Wine 8 does not.
PYDANTIC = "pydantic<2.7"
CARD = "Forêt de Białowieża"
CONFIG = 'site = "Forêt"\ntimezone = "Europe/Warsaw"\n[storage]\nclips = "flac"\naudit_share = 0.2\n'
DETECT = ("detect", CARD, "--config", "réglages.toml", "--jobs", "2", "--format", "raven", "--out")
# Wine is slow to start a program on a busy machine.
PATIENCE_S = 600
# A Windows program. It runs a command in a console of its own, and obeys a line of its input.
CONSOLE = """
import ctypes, subprocess, sys
pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
process = subprocess.Popen(sys.argv[1:], creationflags=subprocess.CREATE_NO_WINDOW, **pipes)
if sys.stdin.readline().strip() != "ctrl-c":
    process.kill()
else:
    kernel = ctypes.windll.kernel32
    kernel.FreeConsole()
    assert kernel.AttachConsole(process.pid) and kernel.SetConsoleCtrlHandler(None, True)
    assert kernel.GenerateConsoleCtrlEvent(0, 0) and kernel.FreeConsole()
sys.stdout.buffer.write(process.communicate()[1])
sys.exit(process.returncode)
"""
# Another, which has a file open as Excel would: others may read it, and nothing more.
EXCEL = """
import _winapi, sys
_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
print(flush=True)
sys.stdin.read()
"""


class System:
    """Runs aru's commands in a folder."""

    def __init__(self, folder, program, environment):
        self.folder, self.program, self.environment = folder, program, environment

    def run(self, *command, status=0, **options):
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, **options)
        done.stdout, done.stderr = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
        assert done.returncode == status and "Traceback" not in done.stderr, done
        return done

    def aru(self, *arguments, status=0, input=b""):
        return self.run(*self.program, *arguments, status=status, input=input)


class Windows(System):
    def __init__(self, work):
        self._base, self._venv = work / "python", work / "venv"
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTHON")},
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(work / "wine"),
            "WINEDEBUG": "-all",
            # No prompts for .NET or a browser, and Microsoft's C library in place of Wine's.
            "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
            "WINEPATH": f"Z:{self._base}/Library/bin",
        }
        super().__init__(work / "cards", ("wine", self._venv / "Scripts/aru.exe"), environment)

    @contextmanager
    def booted(self):
        """Otherwise Wine starts and ends its services for each command."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | {"env": self.environment}
        Path(self.environment["WINEPREFIX"]).mkdir(exist_ok=True)
        try:
            for command in ("wineserver", "--persistent"), ("wine", "winecfg", "-v", "win10"):
                subprocess.run(command, check=True, **quiet)
            yield
        finally:
            subprocess.run(("wineserver", "--kill"), **quiet)

    def install(self):
        python, dist = ("wine", self._venv / "Scripts/python.exe"), self._venv / "dist"
        if not self._base.exists():
            options = ("--yes", "--platform", "win-64", "--channel", "conda-forge", "--prefix", self._base)
            self.run("micromamba", "create", *options, f"python={PYTHON}")
        if not self._venv.exists():
            self.run("wine", self._base / "python.exe", "-m", "venv", f"Z:{self._venv}", input=b"")
        # From outside, so that Windows needs no network.
        platform = ("--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:")
        wanted = ("--target", self._venv / "Lib/site-packages", "-r", ROOT / "pyproject.toml", PYDANTIC)
        self.run(sys.executable, "-m", "uv", "pip", "install", *platform, *wanted)
        shutil.rmtree(dist, ignore_errors=True)
        build = (sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", dist)
        subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
        wheel = f"Z:{next(dist.glob('*.whl'))}"
        self.run(*python, "-m", "pip", "install", "--no-deps", "--force-reinstall", wheel, input=b"")

    @contextmanager
    def helper(self, script, *arguments):
        command = ("wine", self._base / "python.exe", "-c", script, *arguments)
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE) | {"stderr": subprocess.STDOUT}
        with subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes) as process:
            yield process

    def stop(self, how, when, *arguments):
        """Starts aru, and gives it "ctrl-c" or "kill" as soon as `when` holds. Gives its status and words."""
        with self.helper(CONSOLE, f"Z:{self.program[1]}", *arguments) as console:
            wait_until(when, PATIENCE_S)
            said = console.communicate(f"{how}\n".encode())[0].decode(errors="replace")
        assert "Traceback" not in said, said
        return console.returncode, said

    @contextmanager
    def as_drive(self, letter, folder):
        link = Path(self.environment["WINEPREFIX"], "dosdevices", f"{letter}:")
        link.symlink_to(self.folder / folder)
        try:
            yield
        finally:
            link.unlink()

    @contextmanager
    def in_excel(self, file):
        with self.helper(EXCEL, file) as excel:
            assert not excel.stdout.readline().strip()
            yield


def make_card(card):
    """Both makers' files, three compressed ones, one from a clock that was never set, and Windows' litter."""
    for maker in "audiomoth", "songmeter":
        (card / maker).mkdir(parents=True)
        for file in (DATA / "cards" / maker).iterdir():
            shutil.copyfile(file, card / maker / file.name)
    audio, rate_hz = soundfile.read(card / "audiomoth/AM1_20230510_073000.WAV", dtype="int16")
    names = ("20240501_050000.flac", "20240502_050000.mp3", "20240503_050000.ogg", "19700101_000000.wav")
    # Windows keeps the name AUX for a device, so no folder of clips may have it.
    (card / "étang 2").mkdir()
    for index, name in enumerate(names):
        soundfile.write(card / "étang 2" / f"AUX_{name}", np.array_split(audio, 4)[index], rate_hz)
    (card / "$RECYCLE.BIN").mkdir()
    (card / "$RECYCLE.BIN/$I4KQ2ZD.WAV").write_bytes(bytes(100))


def findings(out):
    """All that must be the same on both systems. Each writes paths in its own way."""
    columns = ("start_s", "end_s", "timestamp", "label", "clip", "site", "muted_s", "id", "recording_id")
    return [(row["file"].replace("\\", "/"), *map(row.get, columns)) for row in rows(out)]


def compare(out, reference):
    assert findings(out) == findings(reference) != []
    assert clips_in(out) == clips_in(reference) != []
    for clip in clips_in(out):
        ours, theirs = (soundfile.read(folder / clip)[0] for folder in (out, reference))
        # Lossy decoders may round otherwise.
        assert abs(ours - theirs).max() <= (1e-6 if clip.endswith(".wav") else 0), clip
    pairs = zip(rows(out), rows(reference), strict=True)
    worst = max(abs(float(ours["score"]) - float(theirs["score"])) for ours, theirs in pairs)
    return f"the same {len(rows(out))} detections and clips as Linux, with scores within {worst:.6f}"


def check_detecting(windows, linux):
    cards = windows.folder
    linux.aru(*DETECT, "linux")
    windows.aru(*DETECT, "résultats 1")
    print(f"detect: {compare(cards / 'résultats 1', cards / 'linux')}")
    assert len(list(cards.glob("résultats 1/raven/**/*.txt"))) == len(
        list(cards.glob("linux/raven/**/*.txt"))
    )
    for system, out in (windows, "résultats 1"), (windows, "linux"), (linux, "résultats 1"):
        shutil.copytree(cards / out, cards / "again")
        assert "passed over" in system.aru(*DETECT, "again").stderr
        compare(cards / "again", cards / "linux")
        shutil.rmtree(cards / "again")
    print("detect again, also into the other system's folder: nothing is listed twice")
    song = f"{CARD}/songmeter/S4A03895_20190522_060000.wav"
    for system, name in (linux, "linux"), (windows, "windows"):
        system.aru("detect", song, "--model", "forest", "--out", f"forest {name}")
        system.aru("detect", "-", "--out", f"piped {name}", input=(cards / song).read_bytes())
    print(f"the forest: {compare(cards / 'forest windows', cards / 'forest linux')}")
    ours, theirs = ([row["end_s"] for row in rows(cards / f"piped {name}")] for name in ("windows", "linux"))
    assert ours == theirs != []
    print("standard input: the same detections as Linux")


def has_open_clip(out):
    return any(out.glob(".aru-staging/*.part"))


def is_a_worker_starting(windows):
    """It has begun to import, which takes longer than a Ctrl-C takes to arrive."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_ours = (process / "cwd").samefile(windows.folder)
            is_worker = is_ours and b"spawn_main" in (process / "cmdline").read_bytes()
            if is_worker and b"_ctypes" in (process / "maps").read_bytes():
                return True
    return False


def check_resuming(windows):
    early, late = "as the workers start", "in mid-file"
    for how, moment in ("ctrl-c", early), ("ctrl-c", late), ("kill", late):
        out = windows.folder / f"{how} {moment}"
        is_time = partial(is_a_worker_starting, windows) if moment == early else partial(has_open_clip, out)
        status, said = windows.stop(how, is_time, *DETECT, out.name)
        assert how == "kill" or (status == 130 and "Run the same command again" in said), (status, said)
        windows.aru(*DETECT, out.name)
        print(f"{out.name}, then the same command: {compare(out, windows.folder / 'linux')}")


def check_results(windows, linux):
    cards, outcomes, estimates = windows.folder, [], []
    for system, out in (linux, "linux"), (windows, "résultats 1"):
        system.aru("audit", out, "--clips", "40", "--seed", "1")
        drawn = rows(cards / out / "audit.csv")
        # Made up, since only the sums are compared.
        marks = "".join(f"{row['id']},{index % 2}\n" for index, row in enumerate(drawn))
        (cards / "marks.csv").write_text(f"id,hasbird\n{marks}")
        audit = json.loads(system.aru("audit", out, "--marks", "marks.csv", "--json").stdout)
        estimates.append([value for row in audit for name, value in row.items() if name != "sites"])
        system.aru("report", out)
        report = sorted(path.suffix for path in (cards / out / "report").rglob("*"))
        activity = system.aru("activity", out).stdout
        plan = system.aru("plan", out, "--card", "128GB", "--battery", "74Wh").stdout
        outcomes.append((marks, report, activity, plan.replace(out, "").splitlines()))
    for name, theirs, ours in zip(("draw", "report", "activity", "plan"), *outcomes, strict=True):
        assert ours == theirs, (name, ours, theirs)
    assert linux.aru("activity", "résultats 1").stdout == activity
    # A score that differs in its last digits can fall on the other side of a threshold.
    worst = abs(np.subtract(*estimates)).max()
    assert worst < 0.01
    print(f"audit: the same draw as Linux, and estimates within {worst:.4f}")
    print("report, activity and plan: the same number of files, and the same tables, as Linux")


def check_open_files(windows):
    out = "open"
    windows.aru("detect", f"{CARD}/étang 2/*.flac", "--out", out)
    with windows.in_excel(f"{out}/detections.csv"):
        assert "perhaps by Excel" in windows.aru("detect", f"{CARD}/étang 2", "--out", out).stderr
    windows.aru("audit", out, "--clips", "3")
    with windows.in_excel(f"{out}/audit.csv"):
        assert "Close any program" in windows.aru("audit", out, "--clips", "3", status=1).stderr
    windows.aru("detect", f"{CARD}/étang 2", "--out", out)
    folder = windows.folder / out
    assert [(len(rows(folder)),)] == query(folder, "SELECT count(*) FROM detections")
    assert [(len(rows(folder / "audit.csv")),)] == query(folder, "SELECT count(*) FROM audit_windows")
    print("tables that another program holds open: named, and whole afterwards")


def check_drive(windows, linux):
    """The card as a drive of its own, scored at one threshold and then cut again at another."""
    with windows.as_drive("e", CARD):
        windows.aru("detect", "E:\\", "--out", "drive")
        windows.aru("detect", "E:\\", "--out", "drive", "--threshold", "0.8", "--yes")
        windows.aru("audit", "drive", "--clips", "10")
    linux.aru("detect", CARD, "--out", "folder", "--threshold", "0.8")
    ours, theirs = (
        sorted((PureWindowsPath(row["file"]).name, row["start_s"], row["end_s"]) for row in rows(out))
        for out in (windows.folder / "drive", windows.folder / "folder")
    )
    assert ours == theirs and len(clips_in(windows.folder / "drive")) == len(ours) > 0
    assert len(rows(windows.folder / "drive/audit.csv")) == 10
    print(f"E:\\, cut again at another threshold and audited: the same {len(ours)} detections as Linux")


def check_microphone(windows):
    """Wine offers PulseAudio's sources through each of Windows' sound systems."""

    def is_captured():
        return subprocess.check_output(["pactl", "list", "short", "source-outputs"], env=microphone.env)

    listen = ("detect", "--mic", "--device", "Monitor", "--threshold", "0", "--out")
    is_recording = partial(has_open_clip, windows.folder / "live")
    with virtual_microphone() as microphone:
        windows.environment["PULSE_SERVER"] = microphone.env["PULSE_SERVER"]
        microphone.hiss()
        status, said = windows.stop("ctrl-c", is_recording, *listen, "live")
        [row] = rows(windows.folder / "live")
        clip, rate_hz = soundfile.read(windows.folder / "live" / row["clip"])
        assert status == 0 and "stopped giving" not in said, (status, said)
        assert clip.std() > 0 and len(clip) == round(float(row["end_s"]) * rate_hz)
        print("a microphone, by part of its name, then ctrl-c: the open clip is finished, with no fault")
        windows.stop("kill", lambda: is_recording() and is_captured(), *listen, "live")
        wait_until(lambda: not is_captured(), PATIENCE_S)
        assert "Recovered" in windows.aru(*listen, "live", "--duration", "20").stderr
        print("a microphone, then kill: it is let go of, and the next run recovers the open clip")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    windows = Windows(parser.parse_args().work.absolute())
    cards = windows.folder
    linux = System(cards, [Path(sys.executable).with_name("aru")], os.environ)
    shutil.rmtree(cards, ignore_errors=True)
    make_card(cards / CARD)
    (cards / "réglages.toml").write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    with windows.booted():
        windows.install()
        print(f"Python {PYTHON} for win-64 under {windows.run('wine', '--version').stdout.strip()}")
        check_detecting(windows, linux)
        check_resuming(windows)
        check_open_files(windows)
        check_results(windows, linux)
        check_drive(windows, linux)
        check_microphone(windows)


if __name__ == "__main__":
    main()
