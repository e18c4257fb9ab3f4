"""Time the writing and the use of a large report.

python -m benchmarks.survey.report [--detections 100000] [--recorders 30] [--days 7]
"""

import argparse
import os
import subprocess
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.survey.report_picture import ARU, demo_clips
from tests.testbed.browser import chromium
from tests.testbed.made_up_results import DAWN, Results

# Until the frame after the action has been drawn.
TIMED = """async (action) => {
  const get = (selector) => document.querySelector(selector);
  const set = (name, value) => Object.assign(get(`[name=${name}]`), { value })
    .dispatchEvent(new Event("input", { bubbles: true }));
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const started = performance.now();
  eval(action);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - started;
}"""
ACTIONS = {
    "Sort": [
        f"get('[data-sort={column}]').click()" for column in ("time", "site", "label", "score", "score")
    ],
    "Filter": [
        f"set('{name}', '{each}')"
        for name, value in (
            ("minScore", 0.6),
            ("site", "site 0"),
            ("label", "bird"),
            ("lastDay", DAWN.date()),
        )
        for each in (value, "")
    ],
    "Step": ["press('j')"] * 20,
    "Mark": ["press('r')"] * 20,
}


def make_season(root, clips, options):
    random = np.random.default_rng(0)
    lengths_s = [soundfile.info(clip).duration for clip in clips]
    for number, rows in enumerate(np.array_split(np.arange(options.detections), options.recorders)):
        results = Results(root / f"card-{number}", f"site {number}", f"pi-{number}")
        results.listen(DAWN, options.days * 1440)
        for row, day in zip(rows, np.sort(random.uniform(0, options.days, len(rows))), strict=True):
            clip, length_s = clips[row % len(clips)], lengths_s[row % len(clips)]
            results.detect(DAWN + timedelta(days=day), random.uniform(0.5, 1), sound=clip, length_s=length_s)
        results.migrate()


def time_writing(name, season):
    started_s = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([ARU, "report", season]).pid, 0)
    assert status == 0
    wall_s, cpu_s = time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime
    print(f"{name}: {wall_s:.1f} s, {cpu_s:.1f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB of memory")


def time_use(report):
    with chromium() as browser:
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto((report / "index.html").as_uri())
        page.evaluate(TIMED, "")
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        print(
            f"Open: {page.evaluate('performance.now()') / 1e3:.1f} s, {metrics['TaskDuration']:.1f} s of CPU"
        )
        for name, actions in ACTIONS.items():
            times_ms = [page.evaluate(TIMED, action) for action in actions]
            print(f"{name}: median {np.median(times_ms):.0f} ms, slowest {max(times_ms):.0f} ms")
        print(f"Ended at {page.inner_text('#position')}, with {page.inner_text('#tally')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detections", type=int, default=100_000)
    parser.add_argument("--recorders", type=int, default=30)
    parser.add_argument("--days", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        season, report = Path(scratch, "season"), Path(scratch, "season/report")
        make_season(season, demo_clips(Path(scratch)), options)
        time_writing("Write", season)
        time_writing("Write again", season)
        page_mb = (report / "index.html").stat().st_size / 1e6
        pictures_mb = sum(path.stat().st_size for path in report.glob("*/*.jpg")) / 1e6
        print(f"Page: {page_mb:.1f} MB; spectrograms: {pictures_mb:.1f} MB")
        time_use(report)


if __name__ == "__main__":
    main()
