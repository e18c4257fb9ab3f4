from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from aru.cost.bench import model_to_measure
from aru.detectors.forest import features as forest_features
from aru.detectors.forest.training import fit_forest
from aru.detectors.protonet import encoder as protonet_encoder
from aru.detectors.protonet.designs import load_encoder
from aru.detectors.protonet.thesis import encoder as thesis_encoder
from aru.errors import AruError
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.loading import model_from
from aru.model.model_file import read_model_file

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
SETTINGS = {"forest": forest_features.SETTINGS, "protonet": thesis_encoder.SETTINGS}

each_kind = pytest.mark.parametrize("kind", SETTINGS)


def recording(kind, settings):
    file = read_model_file(RELEASED / f"{kind}.aru")
    return replace(file, settings={**file.settings, FEATURE_SETTINGS: settings})


@pytest.mark.filterwarnings("ignore:Using the fractional value max_samples")
def test_new_files_record_them_and_load(tmp_path):
    features = np.random.default_rng(0).random((40, len(forest_features.NAMES)), np.float32)
    for file in fit_forest(features, np.arange(40) % 2, seed=0), model_to_measure("protonet").file:
        file.write(tmp_path / "new.aru")
        back = model_from(read_model_file(tmp_path / "new.aru")).file
        expected = {
            "forest": {**SETTINGS["forest"], "resampling": "short"},
            "protonet": protonet_encoder.SETTINGS,
        }
        assert back.settings[FEATURE_SETTINGS] == expected[file.kind]


@each_kind
@pytest.mark.parametrize("name", ["step_samples", "band_edge_bins", "resampling", "from_a_later_version"])
def test_a_file_that_needs_other_features_is_refused(kind, name):
    with pytest.raises(AruError, match=f"differ in '{name}'"):
        model_from(recording(kind, {**SETTINGS[kind], name: 1}))


@each_kind
def test_a_file_that_records_none_is_refused_once_the_features_change(kind, monkeypatch):
    monkeypatch.setitem(SETTINGS[kind], "frame_samples", 512)
    with pytest.raises(AruError, match="differ in 'frame_samples'"):
        model_from(read_model_file(RELEASED / f"{kind}.aru"))


@each_kind
def test_settings_of_another_shape_are_damage(kind):
    with pytest.raises(AruError, match="damaged"):
        model_from(recording(kind, [320, 160]))


def test_exporting_and_enrolling_refuse_them_too(tmp_path):
    with pytest.raises(AruError, match="differ in 'rate_hz'"):
        export(recording("forest", {"rate_hz": 32_000}), ExportTarget.C, 32_000, tmp_path / "c")
    recording("protonet", {"rate_hz": 32_000}).write(tmp_path / "encoder.aru")
    with pytest.raises(AruError, match="differ in 'rate_hz'"):
        load_encoder(tmp_path / "encoder.aru")
