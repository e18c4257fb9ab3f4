"""What a user chooses of a front end. The command line reads this without loading TensorFlow."""

from dataclasses import dataclass, field
from enum import StrEnum

from aru.training.plan import Strategy


class FrontEndName(StrEnum):
    # The shipped networks' own. The rest are the thesis's.
    CONTRAST = "contrast"
    SPECTROGRAM = "spectrogram"
    MEL = "mel"
    LOG_MEL = "log-mel"
    PCEN = "pcen"
    STRF = "strf"
    TD = "td"
    LEAF = "leaf"
    ELEAF = "eleaf"


OF_THE_THESIS = tuple(FrontEndName)[1:]
FIXED = (FrontEndName.CONTRAST, FrontEndName.SPECTROGRAM, FrontEndName.MEL, FrontEndName.LOG_MEL)
WITH_LEARNED_FILTERBANK = (FrontEndName.TD, FrontEndName.LEAF, FrontEndName.ELEAF)


class FilterSpacing(StrEnum):
    """How a learned filterbank is spaced before training (thesis 5.4.1)."""

    LINEAR = "linear"
    MEL = "mel"
    BARK = "bark"
    RANDOM = "random"


@dataclass(frozen=True)
class FrontEndDesign:
    name: FrontEndName = FrontEndName.CONTRAST
    start: FilterSpacing = FilterSpacing.MEL
    strategy: Strategy = field(default_factory=Strategy)
