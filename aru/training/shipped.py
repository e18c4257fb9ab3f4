"""Rebuild a shipped model from the public recordings. In a checkout:

python -m aru.training.shipped cnn|cnn-micro|forest|rehearsal DATA
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from threadpoolctl import threadpool_limits

from aru.libraries import load_tensorflow
from aru.model.interface import SPEECH_THRESHOLD
from aru.model.kinds import kind_named
from aru.training.corpus import SEED, clips_stage, split_recordings
from aru.training.credits import credits_of, write_credits
from aru.training.stage_cache import StageCache

KIND_OF = {"cnn": "cnn", "cnn-micro": "cnn", "forest": "forest"}
# Chosen on the validation recordings, with `benchmarks.detection.thresholds`.
THRESHOLDS = {"cnn": 0.45, "cnn-micro": 0.4, "forest": 0.5}
SPEECH_THRESHOLDS = {"cnn": 0.94, "cnn-micro": 0.94}


def rebuild(
    name: Literal["cnn", "cnn-micro", "forest", "rehearsal"],
    data: Path,
    checkout: Path = Path(),
    stages: Annotated[Path, typer.Option(help="Keeps finished stages for reuse.")] = Path("build/stages"),
) -> None:
    """Replace models/NAME.aru, with models/NAME.md as its card, or the bank and the list of recordings."""
    load_tensorflow()
    cache, models, cnn = (
        StageCache(checkout / stages, SEED),
        checkout / "models",
        kind_named("cnn").part("shipped"),
    )
    clips = cnn.with_mended_labels(cache, clips_stage(split_recordings(data)[0]))
    if name == "rehearsal":
        credits = credits_of(data)
        write_credits(credits.values(), models / "recordings.csv")
        withheld = {path for path, credit in credits.items() if not credit.in_rehearsal}
        cnn.rebuild_bank(
            cache, [c for c in clips.value if c.recording.path not in withheld], models / "rehearsal.npz"
        )
        return
    card = (models / f"{name}.md").read_text(encoding="utf-8")
    file = kind_named(KIND_OF[name]).part("shipped").rebuild(name, cache, clips)
    if name in SPEECH_THRESHOLDS:
        file = replace(file, settings={**file.settings, SPEECH_THRESHOLD: SPEECH_THRESHOLDS[name]})
    replace(file, name=name, threshold=THRESHOLDS[name], card=card).write(models / f"{name}.aru")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("aru").setLevel(logging.INFO)
    # NumPy's products are small here, and its idle threads would take the cores from TensorFlow's.
    with threadpool_limits(1):
        typer.run(rebuild)
