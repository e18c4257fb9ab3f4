import os

import pytest

from aru.config import read_config
from aru.errors import AruError


@pytest.mark.parametrize("bracket", ["[", "{a="])
def test_deep_brackets_are_named(tmp_path, bracket):
    (tmp_path / "aru.toml").write_text("a=" + bracket * 5000)
    with pytest.raises(AruError, match="too many brackets"):
        read_config(tmp_path / "aru.toml")


def test_a_huge_config_is_refused(tmp_path):
    (tmp_path / "aru.toml").touch()
    os.truncate(tmp_path / "aru.toml", 3 * 10**9)
    with pytest.raises(AruError, match="over 100,000 characters"):
        read_config(tmp_path / "aru.toml")
