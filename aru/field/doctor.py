"""Checks to make before walking away from a recorder."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from aru.audio.capture import BLOCK_S
from aru.audio.dead_air import has_signal
from aru.audio.microphone import Microphone, depth_of
from aru.audio.samples import AudioFormat, Encoding, Samples, to_floats
from aru.audio.source import Source
from aru.batch.space import reserve_bytes
from aru.config import Config, SpeechMode
from aru.errors import AruError
from aru.field.board import Drive, board_name
from aru.field.clock import Clock, clock_witness
from aru.field.effort import Level
from aru.model.loading import speech_model_for
from aru.pipeline.channels import scored_channels
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder

_USUAL_FORMAT = AudioFormat(48_000, 1, Encoding.PCM_16)
_FAINT_DBFS = -85
_LOUD_DBFS = -15
_GOOD_DBFS = -50
_GAIN_STEP_DB = 3
_TYPICAL_KEPT_SHARE = 0.25
_MIN_DAYS = 7
_TRIAL_S = 10
# Leaves time for the card, and for a board that slows itself in the heat.
_MIN_SPEED = 2


@dataclass(frozen=True)
class CheckResult:
    topic: str
    verdict: Literal["ok", "warn", "FAIL"]
    text: str


def examine(config: Config, detector: Detector, listen_s: float) -> Iterator[CheckResult]:
    clock, wanted = Clock(config.zone, config.trust_clock), config.microphone
    yield CheckResult("name", "ok", config.name or board_name())
    microphone, audio = (
        Microphone(wanted.device, wanted.channel, wanted.rate_hz, wanted.gain_db),
        _USUAL_FORMAT,
    )
    try:
        audio, levels = _listen(microphone, config, listen_s)
    except AruError as error:
        yield _list_inputs(microphone)
        yield CheckResult("microphone", "FAIL", f"{error} If the recorder is running, stop it first.")
    else:
        yield _list_inputs(microphone)
        layout = f"{audio.rate_hz} Hz, {8 * audio.encoding.width_bytes} bits, channels: {audio.channels}"
        yield CheckResult("microphone", "ok", f"'{microphone.name}' at {layout}")
        yield from judge_levels(levels)
        yield from judge_gain(levels, microphone.gain_db, wanted.gain_db)
    yield _check_clock(clock)
    yield _check_schedule(config, clock)
    yield check_space(config, audio, config.timetable().share_on(time.time(), 7) if clock.is_verified else 1)
    audio = replace(audio, channels=max(audio.channels, detector.channel or 1))
    yield check_speed(detector, audio, config.storage.speech)


def _list_inputs(microphone: Microphone) -> CheckResult:
    names = ", ".join(f"'{name}'" for name in microphone.inputs)
    return CheckResult("inputs", "ok" if names else "warn", names or "none")


def _listen(microphone: Microphone, config: Config, listen_s: float) -> tuple[AudioFormat, dict[int, Level]]:
    """With the level of each channel that would be scored, while it had a signal."""
    levels: dict[int, Level] = {}
    audio = _USUAL_FORMAT
    bits: list[Samples] = []
    for block in microphone.blocks(lambda: len(bits) * BLOCK_S >= listen_s):
        for channel in scored_channels(block.samples.shape[1], config.microphone.channel):
            level, mono = levels.setdefault(channel, Level()), to_floats(block.samples[:, channel - 1])
            if has_signal(mono):
                level.add(mono)
        bits.append(
            np.bitwise_or.reduce(block.samples, axis=None) & (-1 << (32 - config.microphone.max_bits))
        )
        audio = AudioFormat(block.rate_hz, block.samples.shape[1], depth_of(np.array(bits)))
    return audio, levels


def judge_levels(levels: dict[int, Level]) -> Iterator[CheckResult]:
    """A dead channel beside a live one is only a warning, since birds will still be heard."""
    is_any_live = any(level.samples for level in levels.values())
    for channel, level in levels.items():
        for finding in judge_level(level):
            verdict = "warn" if finding.verdict == "FAIL" and is_any_live else finding.verdict
            yield CheckResult(
                finding.topic, verdict, f"channel {channel}: " * (len(levels) > 1) + finding.text
            )


def judge_level(level: Level) -> Iterator[CheckResult]:
    if level.rms_dbfs is None:
        yield CheckResult("level", "FAIL", "No signal. Check the cable, power and mute switch.")
        return
    reading = f"{level.rms_dbfs:.0f} dBFS, peak {level.peak_dbfs:.0f} dBFS"
    if level.rms_dbfs < _FAINT_DBFS:
        yield CheckResult("level", "warn", f"{reading}. That is very faint: raise the gain.")
    elif level.rms_dbfs > _LOUD_DBFS:
        yield CheckResult("level", "warn", f"{reading}. A near bird would clip: lower the gain.")
    else:
        yield CheckResult("level", "ok", reading)
    if level.clipped:
        yield CheckResult(
            "clipping", "warn", f"{level.clipped / level.samples:.2%} of samples. Lower the gain."
        )
    else:
        yield CheckResult("clipping", "ok", "none")


def judge_gain(
    levels: dict[int, Level], gain_db: float | None, wanted_db: float | None
) -> Iterator[CheckResult]:
    """Suggests the gain that puts the loudest channel's background well between noise and clipping."""
    heard = [level for level in levels.values() if level.rms_dbfs is not None]
    if gain_db is None:
        yield CheckResult(
            "gain", "ok" if wanted_db is None else "warn", "This microphone's gain cannot be set."
        )
    elif heard:
        level_dbfs = max(level.rms_dbfs or 0 for level in heard)
        is_good = _FAINT_DBFS <= level_dbfs <= _LOUD_DBFS and not any(level.clipped for level in heard)
        better_db = gain_db if is_good else round(gain_db + _GOOD_DBFS - level_dbfs)
        text = f"{gain_db:g} dB"
        if wanted_db is not None and abs(wanted_db - gain_db) > _GAIN_STEP_DB:
            text += f", the nearest to {wanted_db:g} that it offers"
        elif wanted_db is None or not is_good:
            text += (
                f". {'To keep it, write' if is_good else 'Try'} gain_db = {better_db:g} under [microphone]."
            )
        yield CheckResult("gain", "ok" if is_good else "warn", text)


def _check_clock(clock: Clock) -> CheckResult:
    now = f"{clock.local(time.time()):%Y-%m-%d %H:%M:%S %z}"
    if clock.is_verified:
        return CheckResult("clock", "ok", f"{now}, vouched for by {clock_witness() or 'trust_clock'}")
    consequence = "Times will be marked unverified, and any schedule ignored. Fit a real-time clock."
    return CheckResult("clock", "warn", f"{now}, with no real-time clock or time server. {consequence}")


def _check_schedule(config: Config, clock: Clock) -> CheckResult:
    schedule, now_s = config.timetable(), time.time()
    if schedule.is_constant:
        return CheckResult("schedule", "ok", "all day")
    spans = [span for span in schedule.spans_of(clock.local(now_s).date()) if span[0] < span[1]]
    today = ", ".join("{:%H:%M} to {:%H:%M}".format(*map(clock.local, span)) for span in spans)
    text = f"today {today or 'never'}; {24 * schedule.share_on(now_s, 7):.1f} h a day this week"
    return CheckResult("schedule", "ok" if len(spans) >= len(config.schedule.listen or ()) else "warn", text)


def check_space(config: Config, audio: AudioFormat, share_on: float) -> CheckResult:
    folder = config.storage.folder.absolute()
    try:
        Drive(config.storage).check_mounted()
        _check_earlier_output(OutputFolder(folder))
    except (AruError, OSError) as error:
        return CheckResult("storage", "FAIL", str(error))
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return CheckResult(
            "storage", "FAIL", f"Cannot write to {existing}. Check its permissions and the card."
        )
    free_bytes = shutil.disk_usage(existing).free
    room_bytes = free_bytes - reserve_bytes(existing, config.storage.reserve_mb)
    free = f"{free_bytes / 1e9:.1f} GB free for {folder}"
    if room_bytes <= 0:
        return CheckResult("storage", "FAIL", f"{free}, so no audio would be kept. Free some space.")
    if config.storage.clips == "none" or not share_on:
        return CheckResult("storage", "ok", f"{free}; no audio is to be kept")
    days = room_bytes / (audio.bytes_per_s * 86_400 * share_on)
    audit_share = config.storage.microphone_audit_share
    typical_days = days / (_TYPICAL_KEPT_SHARE + (1 - _TYPICAL_KEPT_SHARE) * audit_share)
    lasts = (
        f"{days:.1f} days if all is kept as WAV, {typical_days:.1f} if {_TYPICAL_KEPT_SHARE:.0%} is flagged"
    )
    return CheckResult("storage", "ok" if typical_days >= _MIN_DAYS else "warn", f"{free}: {lasts}")


def _check_earlier_output(folder: OutputFolder) -> None:
    """For what would stop the recorder. Nothing is made, since it would belong to whoever runs the check."""
    folder.check(takes_over=True)
    if folder.manifest.is_file():
        with folder.manifest.open("r+b") as file:
            folder.lock(file)


def check_speed(detector: Detector, audio: AudioFormat, speech: SpeechMode = "mute") -> CheckResult:
    if speech == "mute":
        speech_model_for(
            detector.model
        )  # The model is loaded first, so that loading does not count towards its speed.
    noise = np.random.default_rng(0).integers(-(2**24), 2**24, (audio.rate_hz // 4, audio.channels), np.int32)
    source = Source("noise", replace(audio, encoding=Encoding.PCM_32), iter([noise] * 4 * _TRIAL_S))
    began_s = time.perf_counter()
    for _ in detector.listen(source, speech=speech):
        pass
    speed = _TRIAL_S / (time.perf_counter() - began_s)
    text = f"'{detector.model.file.name}' runs at {speed:.1f} times real time"
    if speed >= _MIN_SPEED:
        return CheckResult("speed", "ok", text)
    return CheckResult(
        "speed", "warn" if speed > 1 else "FAIL", f"{text}. Use a lighter model or a lower rate."
    )
