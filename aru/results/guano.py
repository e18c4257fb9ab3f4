"""A clip's GUANO. It holds all of the clip's row, so that a row lost in a crash can be made again."""

from collections.abc import Mapping
from datetime import datetime

from aru import text
from aru.results.records import Detection, Recording, RunRecord

Fields = Mapping[str, str]

MAX_LABEL_BYTES = 256


def describe(row: Detection, recording: Recording, run: RunRecord) -> Fields:
    place = recording.place
    return {
        "GUANO|Version": "1.0",
        "Timestamp": row.timestamp,
        "Samplerate": str(recording.origin.rate_hz or ""),
        "Original Filename": recording.name,
        "Serial": recording.headers.serial or run.get("recorder", ""),
        "Loc Position": f"{place.latitude} {place.longitude}" * (place.latitude is not None),
        "ARU|Recorder": place.recorder,
        "ARU|Site": place.site,
        "ARU|Source": recording.file,
        "ARU|Recording": recording.id,
        "ARU|Run": str(recording.run),
        "ARU|Offset": text.seconds(row.start_s),
        "ARU|Clock": row.clock,
        "ARU|Score": f"{row.score:.6f}",
        "ARU|Model": run.get("model", ""),
        "ARU|Model SHA256": run.get("model_sha256", ""),
        "ARU|Threshold": str(run.get("threshold", "")),
        # These change length as a clip grows. Coming last, they move nothing that a power cut could tear.
        "ARU|Channel": str(row.channel),
        "ARU|Muted": text.seconds(row.muted_s),
        "ARU|Label": row.label.encode()[:MAX_LABEL_BYTES].decode(errors="ignore"),
    }


def cells_of(fields: Fields) -> dict[str, str]:
    """A clip's GUANO as a row of detections.csv. Raises KeyError or ValueError if fields are missing."""
    names = ("Site", "Run", "Clock", "Label", "Score", "Model", "Threshold", "Channel")
    return {
        **{name.lower(): fields.get(f"ARU|{name}", "") for name in names},
        "file": text.path_cell(fields["ARU|Source"]),
        "start_s": fields["ARU|Offset"],
        "end_s": text.seconds(float(fields["ARU|Offset"]) + float(fields["Length"])),
        "timestamp": text.timestamp(datetime.fromisoformat(fields["Timestamp"]))
        if "Timestamp" in fields
        else "",
        "recorder": fields.get("ARU|Recorder") or fields.get("Serial", ""),
        "recording_id": fields.get("ARU|Recording", ""),
        "muted_s": fields.get("ARU|Muted", "0"),
    }


def encode(fields: Fields) -> bytes:
    return "".join(f"{key}: {text.one_line(value)}\n" for key, value in fields.items() if value).encode()


def decode(content: bytes) -> Fields:
    lines = (line.partition(": ") for line in content.decode().split("\n"))
    return {key: value for key, separator, value in lines if separator}
