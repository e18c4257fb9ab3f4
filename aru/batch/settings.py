"""What a run is asked to write, and where."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from aru.config import ClipFormat, Config, SpeechMode
from aru.pipeline.loop import Detector
from aru.results.deployments import Deployments
from aru.results.records import RunRecord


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

    @classmethod
    def of(
        cls,
        config: Config,
        scores: Path | None = None,
        is_live: bool = False,
        deployments: Path | None = None,
    ) -> Self:
        return cls(
            out=config.storage.folder,
            scores=scores,
            clips=config.storage.clips,
            speech=config.storage.speech,
            reserve_mb=config.storage.reserve_mb,
            delete_oldest=config.storage.when_full == "delete-oldest",
            audit_share=config.storage.audit_share or 0,
            is_live=is_live,
            recorder=config.name,
            site=config.site,
            position=config.position,
            zone=config.timezone or "",
            deployments=deployments,
            notes={"config": msgspec.to_builtins(config)},
        )


@dataclass(frozen=True)
class RunSetup:
    """All that a process needs to make a run's rows and clips, whether it is the main one or a worker."""

    detector: Detector
    settings: RunSettings
    run: RunRecord
    deployments: Deployments
