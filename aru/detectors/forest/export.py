"""All that a forest adds to an export. Its features' constants come from the Python that defines them."""

import numpy as np

from aru.audio.windows import RATE_HZ
from aru.detectors.forest import amps, relative
from aru.detectors.forest.features import NAMES, SETTINGS, WINDOW_FRAMES
from aru.detectors.forest.scorer import STRETCH
from aru.detectors.forest.trees import Tree, packed_table, read_trees
from aru.export.c_source import GeneratedCode
from aru.export.options import Codegen
from aru.export.shared import spectra, unit_circle
from aru.libraries import importing_extra
from aru.model.feature_settings import FIRST_FOREST, check_feature_settings
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BIN_FREQUENCIES_HZ, BIN_HZ

MAX_KEPT_BINS = int(np.sort(np.diff(amps.FILTER_EDGE_BINS))[-amps.KEPT_FILTERS :].sum())


def source(file: ModelFile, codegen: Codegen) -> GeneratedCode:
    check_feature_settings(file, SETTINGS, FIRST_FOREST)
    quantiser = {
        f"feature_{name}s": np.broadcast_to(file.arrays[name], len(NAMES)).astype(np.float32)
        for name in ("offset", "scale")
    }
    trees = (_branches if codegen is Codegen.M2CGEN else packed_table)(read_trees(file))
    macros = {"VOTE_STRETCH": float(file.settings.get(STRETCH, 1))}
    return GeneratedCode(runtime=("forest",), macros=macros, tables=quantiser) | _features() | trees


def _branches(trees: list[Tree]) -> GeneratedCode:
    with importing_extra("export", "--codegen m2cgen"):
        from aru.detectors.forest.branches import m2cgen_branches
    return m2cgen_branches(trees)


def _features() -> GeneratedCode:
    window = GeneratedCode(
        macros={
            "FEATURES": len(NAMES),
            "WINDOW_FRAMES": WINDOW_FRAMES,
            "BIN_HZ": BIN_HZ,
            "ROLLOFF_SHARE": amps.ROLLOFF_SHARE,
            "GATE_SHARE": amps.GATE_SHARE,
            "GATE_STEP_FRAMES": amps.GATE_STEP_FRAMES,
            "AM_MIN_HZ": amps.AM_MIN_HZ,
            "AM_MAX_HZ": amps.AM_MAX_HZ,
            "AM_MIN_PROMINENCE": amps.AM_MIN_PROMINENCE,
            "AM_MAX_PROMINENCE": amps.AM_MAX_PROMINENCE,
            "AM_MIN_DEPTH": amps.AM_MIN_DEPTH,
            "GROUPS": relative.GROUPS,
            "RIDGE_BANDS": relative.RIDGE_BANDS,
            "NOISE_PEAK_DB": relative.NOISE_PEAK_DB,
        },
        tables={"window_turns": unit_circle(np.arange(WINDOW_FRAMES) / WINDOW_FRAMES)},
    )
    return spectra(amps.FRAMING) | window | _noise_reduction() | _pitch() | _wide_bands()


def _noise_reduction() -> GeneratedCode:
    return GeneratedCode(
        macros={
            "FILTERS": len(amps.FILTER_EDGE_BINS) - 1,
            "KEPT_FILTERS": amps.KEPT_FILTERS,
            "MAX_KEPT_BINS": MAX_KEPT_BINS,
            "REDUCTION_FRAMES": amps.REDUCTION_FRAMES,
        },
        tables={"filter_edge_bins": amps.FILTER_EDGE_BINS.astype(np.uint8)},
    )


def _pitch() -> GeneratedCode:
    lag_rate_hz = float(amps.LAGS_PER_SAMPLE * RATE_HZ)
    return GeneratedCode(
        macros={"LAGS": amps.PITCH_LAGS, "LAG_RATE_HZ": lag_rate_hz, "PITCH_THRESHOLD": amps.PITCH_THRESHOLD},
        tables={
            "lag_cosines": np.cos(2 * np.pi * BIN_FREQUENCIES_HZ.astype(np.float64) / lag_rate_hz),
            "taper_corrections": amps.PitchTracker(amps.FRAMING).taper_correction,
        },
    )


def _wide_bands() -> GeneratedCode:
    """Each wide band as a run of the stretches between all their edges."""
    bands = [amps.BAND_LIMIT, *amps.ENVELOPE_BINS]
    bounds = np.array([(band.start, band.stop) for band in bands])
    edges = np.union1d(bounds, [0, len(BIN_FREQUENCIES_HZ)])
    first, last = np.searchsorted(edges, bounds).astype(np.uint8).T
    count = last - first
    return GeneratedCode(
        macros={
            "ENVELOPES": len(amps.ENVELOPE_BINS),
            "STRETCHES": len(edges) - 1,
            "IN_BAND_FIRST_STRETCH": int(first[0]),
            "IN_BAND_STRETCHES": int(count[0]),
        },
        tables={
            "stretch_edge_bins": edges.astype(np.uint16),
            "envelope_first_stretches": first[1:],
            "envelope_stretches": count[1:],
        },
    )
