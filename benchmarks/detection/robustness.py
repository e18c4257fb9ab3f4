"""How often a model's flags stay the same at another gain, rate or place in the stream.

python -m benchmarks.detection.robustness DATA --model cnn
"""

from pathlib import Path

import soundfile
import typer

from aru.labels.collection import read_labelled
from aru.model.loading import load_model
from aru.resources import DEFAULT_MODEL
from tests.testbed.figures import markdown
from tests.testbed.robustness import CHANGES, agreement, opening_recalls


def main(data: Path, model: str = DEFAULT_MODEL) -> None:
    detector, recordings = load_model(model), read_labelled([data / "nips4b"], "test")
    sounds = [soundfile.read(each.path, dtype="float32") for each in recordings]
    rows = [[name, f"{agreement(detector, sounds, change):.3f}"] for name, change in CHANGES.items()]
    print(markdown(["Change", "Same flag"], rows))
    print(
        "Recall in mid-stream {:.3f}, as first window {:.3f}".format(*opening_recalls(detector, recordings))
    )


if __name__ == "__main__":
    typer.run(main)
