"""What a run is asked to write, and where."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aru.pipeline.loop import Detector
from aru.pipeline.speech import SpeechMode
from aru.results.deployments import Deployments
from aru.results.records import RunRecord

# With "auto", clips of compressed files are FLAC, and all others are WAV.
ClipFormat = Literal["auto", "wav", "flac", "none"]


@dataclass(frozen=True)
class RunSettings:
    out: Path
    scores: Path | None = None
    clips: ClipFormat = "auto"
    speech: SpeechMode = "mute"
    reserve_mb: float | None = None
    delete_oldest: bool = False
    audit_share: float = 0
    is_live: bool = False
    recorder: str = ""
    site: str = ""
    position: tuple[float, float] | None = None
    # For recordings that name no zone of their own.
    zone: str = ""
    # A table that takes the place of any that the folder was given before.
    deployments: Path | None = None
    # Anything else that belongs in the run's record.
    notes: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class RunSetup:
    """All that a process needs to make a run's rows and clips, whether it is the main one or a worker."""

    detector: Detector
    settings: RunSettings
    run: RunRecord
    deployments: Deployments
