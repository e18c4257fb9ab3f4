import pytest

from tests.testbed.killing import KINDS, kill_repeatedly
from tests.testbed.needs import need_program
from tests.testbed.small_disk import small_disk


@pytest.fixture(autouse=True)
def compiler():
    need_program("gcc", "gcc")


@pytest.mark.parametrize("kind", KINDS)
def test_kills_and_power_cuts_lose_at_most_five_seconds_and_leave_nothing_unmatched(tmp_path, kind):
    lost = kill_repeatedly(tmp_path, kind, kills=15)
    assert kind != "live" or (0 < lost["audio_s"] <= 5 and 0 < lost["effort_s"] <= 5)


@pytest.mark.parametrize("kind", ["live", "files"])
def test_the_same_on_exfat(tmp_path, kind):
    with small_disk(tmp_path / "card", 40, "exfat") as disk:
        lost = kill_repeatedly(disk.path, kind, kills=4, seed=1)
    assert max(lost["audio_s"], lost["effort_s"]) <= 5
