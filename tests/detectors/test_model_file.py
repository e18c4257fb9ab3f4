import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from aru.errors import AruError
from aru.model.loading import load_model, model_from
from aru.model.model_file import ModelFile, read_model_file

TINY = ModelFile("tiny", "forest", 0.3, (100, 200), "owl", {"a": 1}, {"x": np.arange(3)}, {"n": b"\0"}, "é")


def saved_with(path, member, change):
    TINY.write(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)
    return path


def test_a_model_comes_back_whole(tmp_path):
    TINY.write(tmp_path / "m.aru")
    back = read_model_file(tmp_path / "m.aru")
    assert replace(back, arrays={}) == replace(TINY, arrays={})
    assert back.arrays["x"].tolist() == [0, 1, 2]
    assert back.sha256() == TINY.sha256() != replace(TINY, arrays={"x": np.arange(4)}).sha256()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    def newer(manifest):
        return json.dumps({**json.loads(manifest), "format_version": 99})

    with pytest.raises(AruError, match="format 99; upgrade"):
        read_model_file(saved_with(tmp_path / "m.aru", "model.json", newer))


def test_a_pickle_is_refused(tmp_path):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object))
    with pytest.raises(AruError, match="not a whole aru model"):
        read_model_file(saved_with(tmp_path / "m.aru", "arrays/x.npy", lambda _: pickled.getvalue()))


def test_a_cut_missing_or_strange_model_is_named(tmp_path):
    TINY.write(tmp_path / "m.aru")
    (tmp_path / "cut.aru").write_bytes((tmp_path / "m.aru").read_bytes()[:200])
    for name, message in (("cut.aru", "not a whole"), ("none.aru", "no model"), ("m.aru", "damaged")):
        with pytest.raises(AruError, match=message):
            load_model(tmp_path / name)
    with pytest.raises(AruError, match="unknown kind, 'oracle'"):
        model_from(replace(TINY, kind="oracle"))


def test_a_damaged_network_is_named():
    with pytest.raises(AruError, match="damaged"):
        model_from(replace(load_model("cnn").file, networks={"cnn.tflite": b"not a network"}))


def test_no_flipped_bit_of_the_zip_directory_changes_a_model_or_gives_a_traceback(tmp_path):
    path = tmp_path / "m.aru"
    TINY.write(path)
    whole, refused = path.read_bytes(), 0
    for bit in range(8 * whole.index(b"PK\x01\x02"), 8 * len(whole)):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        try:
            assert read_model_file(path).sha256() == TINY.sha256()
        except AruError as error:
            assert "not a whole aru model" in str(error)
            refused += 1
    assert refused > 1000


def test_a_manifest_of_brackets_is_named(tmp_path):
    with pytest.raises(AruError, match="not a whole aru model"):
        read_model_file(saved_with(tmp_path / "m.aru", "model.json", lambda _: b"[" * 100_000))
