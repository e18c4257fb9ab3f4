"""Draw docs/reference/report.png from a made-up season, whose clips come from the synthetic demo.

python -m benchmarks.survey.report_picture
"""

import io
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from tests.testbed.browser import chromium
from tests.testbed.made_up_results import DAWN, Results
from tests.testbed.needs import ROOT

ARU = Path(sys.executable).with_name("aru")
DAYS = 21


def demo_clips(scratch):
    subprocess.run([ARU, "detect", "--demo", "--out", scratch / "demo"], check=True, capture_output=True)
    return sorted((scratch / "demo").glob("clips/**/*.wav"))


def make_season(root, clips):
    random = np.random.default_rng(0)
    for number, site in enumerate(("Alder carr", "Oak ridge", "Reed bed")):
        results = Results(root / site, site, f"pi-{number + 1}", position=(51.8, -1.3))
        for day in range(DAYS):
            midnight = DAWN + timedelta(days=day, hours=-5)
            if site == "Oak ridge" and day in (6, 7):
                continue
            if site == "Reed bed" and day >= 15:
                results.listen(midnight, 1440, "lost", "microphone")
                continue
            results.listen(midnight, 1440)
            count = random.integers(15, 60)
            dawn, dusk = random.gamma(2, 1, count) + 4.4 - day / 25, random.normal(20.3, 0.8, count // 3)
            for hour in sorted(np.minimum([*dawn, *dusk], 23.9)):
                clip, score = random.choice(clips), 0.5 + 0.5 * random.beta(2, 3)
                time = midnight + timedelta(hours=hour)
                results.detect(time, score, sound=clip, length_s=soundfile.info(clip).duration)


def main():
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        season = Path(scratch, "season")
        make_season(season, demo_clips(Path(scratch)))
        subprocess.run([ARU, "report", season, "--previews", "40"], check=True)
        page = browser.new_page(viewport={"width": 1280, "height": 1290})
        page.goto((season / "report/index.html").as_uri())
        page.eval_on_selector("header p", "(line) => line.append(' · a synthetic season')")
        page.uncheck("#autoplay")
        for key in "rrwr":
            page.keyboard.press(key)
        page.wait_for_function("[...document.images].every((image) => image.complete)")
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
        picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(
            ROOT / "docs/reference/report.png", optimize=True
        )


if __name__ == "__main__":
    main()
