"""What a model's scores depend on besides its weights. Its file records that, and loading checks it."""

from collections.abc import Mapping
from typing import Any

from aru.audio.resampling import Resampling
from aru.audio.windows import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES
from aru.errors import AruError
from aru.model import spectrogram
from aru.model.model_file import ModelFile

# As JSON gives them back: numbers, and lists of them.
FeatureSettings = Mapping[str, Any]
# Their key in `ModelFile.settings`.
FEATURE_SETTINGS = "feature_settings"
# The key of the resampler's name within those settings, which a model of any kind may have.
RESAMPLING = "resampling"

# The first release recorded none, and its files mean these. They must never change.
_FIRST_SPECTROGRAM = {
    "rate_hz": 16000,
    "window_samples": 16000,
    "hop_samples": 8000,
    "frame_samples": 320,
    "step_samples": 160,
    "fft_samples": 512,
    "band_edge_bins": [
        *(5, 7, 9, 11, 14, 16, 19, 22, 25, 28, 31, 34, 38, 41, 45, 49, 53),
        *(57, 61, 65, 70, 74, 79, 84, 89, 94, 99, 105, 110, 116, 122, 128, 134, 140),
        *(146, 153, 159, 166, 173, 180, 187, 194, 201, 209, 216, 224, 232, 240, 248),
    ],
    "silent_power": 1e-15,
    "leakage_share": 1e-06,
}
FIRST_CNN = {
    **_FIRST_SPECTROGRAM,
    "frame_samples": 400,
    "step_samples": 200,
    "margin_frames": 24,
    "front_end": "pcen",
    "pcen_ceiling": 8.0,
}
FIRST_FOREST = {
    **_FIRST_SPECTROGRAM,
    "band_limit_bins": [26, 248],
    "gate_share": 0.02,
    "gate_step_frames": 5,
    "filter_edge_bins": [
        *(26, 27, 30, 34, 38, 43, 48, 54, 60, 68, 76),
        *(85, 96, 108, 121, 136, 152, 171, 192, 215, 242),
    ],
    "kept_filters": 3,
    "reduction_frames": 25,
    "envelope_bins": [[26, 64], [32, 128], [64, 248], [128, 248]],
    "rolloff_share": 0.95,
    "am_range_hz": [1, 10],
    "am_prominence_range": [3.0, 1000.0],
    "am_min_depth": 0.01,
    "pitch_threshold": 0.3,
    "pitch_lags": 84,
    "pitch_lags_per_sample": 4,
    "band_groups": 6,
    "ridge_bands": 3,
    "noise_peak_db": 6.0,
}
FIRST_PROTONET = {
    **_FIRST_SPECTROGRAM,
    "pcen_ceiling": 8.0,
    "floor_rise": 0.08,
    "floor_fall": 0.6,
    "context_frames": 5,
    "max_flank_frames": 10,
    "part_weights": [0.7, 1.0, 1.0, 1.0, 0.7],
}


def spectrogram_settings(framing: spectrogram.Framing) -> FeatureSettings:
    return {
        "rate_hz": RATE_HZ,
        "window_samples": WINDOW_SAMPLES,
        "hop_samples": HOP_SAMPLES,
        "frame_samples": framing.frame_samples,
        "step_samples": framing.step_samples,
        "fft_samples": framing.fft_samples,
        "band_edge_bins": spectrogram.BAND_EDGE_BINS.tolist(),
        "silent_power": spectrogram.SILENT_POWER,
        "leakage_share": spectrogram.LEAKAGE_SHARE,
    }


def resampling_of(file: ModelFile) -> Resampling:
    return Resampling(file.settings.get(FEATURE_SETTINGS, {}).get(RESAMPLING, Resampling.SOXR))


def check_feature_settings(file: ModelFile, computed: FeatureSettings, unrecorded: FeatureSettings) -> None:
    """Refuse a model that needs other features than those `computed`, since it would score wrongly."""
    needed = {**unrecorded, **file.settings.get(FEATURE_SETTINGS, {})}
    if needed.get(RESAMPLING) in list(Resampling):
        computed = {**computed, RESAMPLING: needed[RESAMPLING]}
    if differing := [name for name in {**needed, **computed} if needed.get(name) != computed.get(name)]:
        raise AruError(
            f"The model '{file.name}' needs features that this version of aru does not compute: they differ "
            f"in {', '.join(map(repr, differing))}. Use the version that made it, or make it again."
        )
