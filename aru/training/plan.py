"""What a user asks of training. The command line reads this without the `train` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aru.model.interface import Model

HELD_OUT_SHARE = 0.2
# Fine-tuning holds out each part in turn, so that every mark counts.
FINE_TUNING_HELD_OUT_SHARE = 0.33


@dataclass(frozen=True)
class Strategy:
    """How a front end learns beside its network (thesis 6.1)."""

    alternates: bool = False
    # The front end's learning rate, over the network's.
    rate_factor: float = 1.0

    def as_text(self, front_end: str) -> str:
        text = f"Its front end is {front_end}."
        if self != Strategy():
            manner = "in turns with" if self.alternates else "together with"
            text += f" It learned {manner} the network, at a rate factor of {self.rate_factor:g}."
        return text


@dataclass(frozen=True)
class Plan:
    name: str
    kind: str
    # Folders of labelled recordings or label tables, and the split of them to train on, if not all.
    paths: Sequence[Path]
    split: str | None = None
    # The model to fine-tune, if any.
    base: Model | None = None
    # Each kind has its own unit, and its own default.
    steps: int | None = None
    held_out_share: float = HELD_OUT_SHARE
    # None is the channel that a clip was marked in, or else the first that has a signal.
    channel: int | None = None
    seed: int = 0
    strategy: Strategy = Strategy()
    # The labels of the species or sounds to keep. With none, it keeps every bird.
    targets: Sequence[str] = ()
