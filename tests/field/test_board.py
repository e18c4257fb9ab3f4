import platform
import time

import pytest

from aru.config import StorageConfig
from aru.errors import AruError
from aru.field import clock
from aru.field.board import Drive, board_name


def put(path, text):
    path.parent.mkdir(parents=True)
    path.write_text(text)


def test_a_pi_is_named_by_its_serial_number_and_others_by_their_host_name(tmp_path):
    assert platform.node().startswith(board_name(tmp_path))
    put(tmp_path / "proc/device-tree/serial-number", "000000003d1d1c36\0")
    assert board_name(tmp_path) == "pi-3d1d1c36"


@pytest.mark.parametrize(
    ("rtc_behind_s", "witness"),
    [(None, None), (2, "a real-time clock"), (86_400, None), (time.time() - 9, None)],
    ids=["absent", "running", "overridden by a saved time", "with no battery"],
)
def test_only_a_real_time_clock_that_agrees_vouches_for_the_time(
    tmp_path, monkeypatch, rtc_behind_s, witness
):
    monkeypatch.setattr(clock, "_kernel_is_synchronised", lambda: False)
    if rtc_behind_s:
        put(tmp_path / "sys/class/rtc/rtc0/since_epoch", f"{time.time() - rtc_behind_s:.0f}\n")
    assert clock.clock_witness(tmp_path) == witness
    put(tmp_path / "run/systemd/timesync/synchronized", "")
    assert clock.clock_witness(tmp_path) == "a time server"


def test_a_path_where_drives_appear_needs_a_drive_even_with_no_mount_set(tmp_path):
    Drive(StorageConfig(str(tmp_path / "out"))).check_mounted()
    with pytest.raises(AruError, match="No drive is mounted"):
        Drive(StorageConfig("/media/no-such-drive/out")).check_mounted()
