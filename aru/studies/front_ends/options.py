"""What a user chooses of a front end. The command line reads this without loading TensorFlow."""

from dataclasses import dataclass, field
from enum import StrEnum

from aru.training.plan import Strategy


class Name(StrEnum):
    SPECTROGRAM = "spectrogram"
    MEL = "mel"
    LOG_MEL = "log-mel"
    PCEN = "pcen"
    STRF = "strf"
    TD = "td"
    LEAF = "leaf"
    ELEAF = "eleaf"


FIXED = (Name.SPECTROGRAM, Name.MEL, Name.LOG_MEL)
WITH_LEARNED_FILTERBANK = (Name.TD, Name.LEAF, Name.ELEAF)


class Start(StrEnum):
    """How a learned filterbank is spaced before training (thesis 5.4.1)."""

    LINEAR = "linear"
    MEL = "mel"
    BARK = "bark"
    RANDOM = "random"


@dataclass(frozen=True)
class Design:
    name: Name = Name.PCEN
    start: Start = Start.MEL
    strategy: Strategy = field(default_factory=Strategy)
