"""A clip's GUANO. It holds all of the clip's row, so that a row lost in a crash can be made again."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import PurePath

from aru.output import text
from aru.output.tables import Detection

Fields = Mapping[str, str]

MAX_LABEL_BYTES = 256


def describe(row: Detection) -> Fields:
    return {
        "GUANO|Version": "1.0",
        "Timestamp": text.timestamp(row.timestamp),
        "Original Filename": PurePath(row.file).name,
        "Serial": row.recorder,
        "ARU|Site": row.site,
        "ARU|Source": row.file,
        "ARU|Run": str(row.run),
        "ARU|Offset": text.seconds(row.start_s),
        "ARU|Clock": row.clock,
        "ARU|Label": text.one_line(row.label).encode()[:MAX_LABEL_BYTES].decode(errors="ignore"),
        "ARU|Score": f"{row.score:.6f}",
        "ARU|Model": row.model,
        "ARU|Threshold": str(row.threshold),
        "ARU|Muted": text.seconds(row.muted_s),
    }


def row_of(fields: Fields, length_s: float, clip: str) -> Detection:
    """Raises KeyError or ValueError if the fields are not those of `describe`."""
    start_s = float(fields["ARU|Offset"])
    return Detection(
        file=fields["ARU|Source"],
        start_s=start_s,
        end_s=start_s + length_s,
        timestamp=datetime.fromisoformat(fields["Timestamp"]) if "Timestamp" in fields else None,
        label=fields.get("ARU|Label", ""),
        score=float(fields["ARU|Score"]),
        clip=clip,
        model=fields.get("ARU|Model", ""),
        threshold=float(fields["ARU|Threshold"]),
        run=int(fields["ARU|Run"]),
        recorder=fields.get("Serial", ""),
        site=fields.get("ARU|Site", ""),
        clock=fields.get("ARU|Clock", ""),
        muted_s=float(fields.get("ARU|Muted", 0)),
    )


def encode(fields: Fields) -> bytes:
    return "".join(f"{key}: {text.one_line(value)}\n" for key, value in fields.items() if value).encode()


def decode(content: bytes) -> Fields:
    lines = (line.partition(": ") for line in content.decode().split("\n"))
    return {key: value for key, separator, value in lines if separator}
