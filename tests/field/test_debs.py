"""Fetching Debian's packages. benchmarks/recorder/boot.py has a board check the real archive's signature."""

import pytest

from aru.errors import AruError
from aru.field.deploy.packages import SYSTEMS, fetch_debs
from tests.testbed.mirror import INDEX, make_mirror


def fetch(tmp_path, mirror):
    fetch_debs(["libportaudio2"], SYSTEMS["trixie"], mirror, tmp_path / "debs")


def test_packages_come_with_what_they_need_and_with_the_signed_index_as_it_is(tmp_path):
    fetch(tmp_path, make_mirror(tmp_path / "mirror"))
    assert {path.stem for path in tmp_path.glob("debs/pool/*")} == {"libportaudio2", "libc6", "jack2", "perl"}
    for name in "dists/trixie/InRelease", f"dists/trixie/{INDEX}":
        assert (tmp_path / "debs" / name).read_bytes() == (tmp_path / "mirror" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("pool/perl.deb", r"perl\.deb was damaged"),
        (f"dists/trixie/{INDEX}", r"Packages\.xz was damaged"),
        ("dists/trixie/InRelease", "no signed list"),
    ],
)
def test_a_file_that_the_signed_list_does_not_vouch_for_is_refused(tmp_path, name, cause):
    mirror = make_mirror(tmp_path / "mirror")
    (tmp_path / "mirror" / name).write_text("<html>Log in to the Wi-Fi")
    with pytest.raises(AruError, match=cause):
        fetch(tmp_path, mirror)


def test_a_package_is_never_written_outside_the_bundle(tmp_path):
    with pytest.raises(AruError, match="which Debian would not"):
        fetch(tmp_path, make_mirror(tmp_path / "archive/mirror", pool="../pool"))
    assert not (tmp_path / "pool").exists()
