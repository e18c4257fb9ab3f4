"""Keeping results that cannot be compared out of one folder."""

import csv
from collections.abc import Mapping
from contextlib import suppress

from aru.detectors.loading import EARLIER_MODELS, shipped_path
from aru.detectors.model_file import read_model_file
from aru.errors import AruError
from aru.output.folder import OutputFolder
from aru.output.recordings import read_recordings
from aru.output.tables import read_rows

RunRecord = Mapping[str, object]


def differences(earlier: RunRecord, now: RunRecord) -> str:
    """In words, what the earlier run did otherwise. Empty if nothing."""
    if not earlier:
        return "settings that are no longer on record"
    if _is_upgrade(earlier, now):
        return f"an earlier version of '{now['model']}'"
    if earlier.get("model_sha256") != now["model_sha256"]:
        return f"another model ('{earlier.get('model')}', {str(earlier.get('model_sha256'))[:8]})"
    changed = (key for key in ("threshold", "channel") if earlier.get(key) != now[key])
    return " and ".join(f"{key} {earlier.get(key)}" for key in changed)


def refuse_mixing(folder: OutputFolder, now: RunRecord) -> None:
    """With files, for which a folder must say once and for all what has been scored."""
    for number in {recording.run for recording in read_recordings(folder.recordings) if recording.stamp}:
        earlier = folder.read_run(number)
        if (other := differences(earlier, now)) and not _is_upgrade(earlier, now):
            raise AruError(
                f"{folder.path} holds results made with {other}. Use the same, or choose another --out."
            )


def holds_unmuted_clips(folder: OutputFolder, last_run: int) -> bool:
    runs = ((str(number), folder.read_run(number)) for number in range(1, last_run + 1))
    unmuted = {number for number, run in runs if run.get("speech") != "mute" and run.get("clips") != "none"}
    rows = read_rows(folder.detections) if unmuted else ()
    # A damaged table must not stop a recorder over a notice.
    with suppress(csv.Error):
        return any(row["run"] in unmuted and (folder.path / row["clip"]).is_file() for row in rows)
    return True


def _is_upgrade(earlier: RunRecord, now: RunRecord) -> bool:
    """Whether the same command made both runs, and only the release of its shipped model differs."""
    model = EARLIER_MODELS.get(str(earlier.get("model_sha256")))
    if not model or earlier["model_sha256"] == now["model_sha256"]:
        return False
    shipped = read_model_file(shipped_path(model.name))
    thresholds = earlier.get("threshold"), now["threshold"]
    is_same_choice = thresholds[0] == thresholds[1] or thresholds == (
        model.default_threshold,
        shipped.threshold,
    )
    return (
        now["model_sha256"] == shipped.sha256()
        and is_same_choice
        and earlier.get("channel") == now["channel"]
    )
