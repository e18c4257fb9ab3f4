import re
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from aru.config import read_config
from aru.errors import AruError
from aru.field.planning.assumptions import parse_battery, parse_card_bytes
from tests.testbed.outputs import rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record


@pytest.fixture
def plan(aru, tmp_path):
    """Gives the cells of each printed line, by its first, and all that was printed."""

    def run(*arguments, config=""):
        (tmp_path / "recorder.toml").write_text(config)
        status, out, err = aru("plan", "--config", "recorder.toml", *arguments)
        assert status == 0, status
        lines = (re.split(r"  +", line) for line in out.splitlines())
        return {name: cells for name, *cells in lines}, out + err

    return run


def numbers(cells):
    return [float(cell.split()[0].replace(",", "")) for cell in cells]


def assuming(**figures):
    return [word for name, value in figures.items() for word in ("--assume", f"{name}={value}")]


def test_the_sums_are_those_that_were_worked_by_hand(plan):
    figures = assuming(kept_share="25%", pi_w=1, pi_gate_w="0,2", pi_cluster_kb=0)
    config = '[schedule]\nlisten = ["04:00 to 13:00"]\n[storage]\naudit_share = 0.2\nreserve_mb = 8000'
    table, text = plan("--card", "128GB", "--battery", "12V 100Ah", *figures, config=config)
    # Nine hours are 3.11 GB, of which the Pi keeps 25% + 20% of 75%, in 120 GB.
    assert numbers(table["Days of card"]) == [39, 96, 41, 165]
    # 24 Wh and 25.8 Wh over 0.85. 9 h at 10.5 mA, or at 10.5 / 4 + 8.4 * 3 / 4 + 0.72, and 15 h at 0.1.
    assert table["Battery, a day"] == ["28 Wh", "30 Wh", "96 mAh", "88 mAh"]
    assert numbers(table["Days of battery"]) == [34, 32, 833, 906]
    assert numbers(table["Card for 90 days"]) == [288, 120, 280, 70]
    assert numbers(table["Battery for 90 days"])[::2] == [3_176, 10_800]
    assert "AudioMoth: with the gate it takes 75% less storage and 8% less power. The card fills" in text
    assert table["pi_w"] == ["1", "Board, microphone and drive (yours)"]


def test_a_gate_that_keeps_most_costs_an_audiomoth_power(plan):
    table, text = plan(*assuming(kept_share=0.9), config="[microphone]\nrate_hz = 32000")
    # 24 h at 10 mA, or at 10 * 0.9 + 8.2 * 0.1 + 0.72.
    assert numbers(table["Battery, a day"])[2:] == [240, 253] and "10% less storage and 5% more power" in text
    assert "Days of card" not in table and "Days of battery" not in table


def test_a_power_bank_is_the_same_in_either_unit(plan):
    in_charge, in_energy = (plan("--battery", size)[0]["Days of battery"] for size in ("20000mAh", "74Wh"))
    assert in_charge == in_energy == ["0.9", "0.9", "63", "69"]


def test_a_duty_cycle_pays_for_each_waking(plan):
    table, _ = plan(config="[schedule]\non_s = 5\noff_s = 55")
    # 1,440 times 5 s at 10.5 mA and 22.5 mA s, and 22 h at 0.1 mA.
    assert numbers(table["Battery, a day"])[2] == 32


def test_the_hours_follow_the_season(plan):
    config = 'latitude = 51.5\nlongitude = 0\ntimezone = "UTC"\n[schedule]\nlisten = ["sunrise to sunset"]'
    tables = (plan("--from", day, "--days", "3", config=config)[0] for day in ("2027-06-20", "2027/12/20"))
    # London's longest and shortest days.
    assert [float(table["hours_a_day"][0]) for table in tables] == pytest.approx([16.6, 7.8], abs=0.1)


def test_with_no_clips_the_card_is_no_limit(plan):
    assert plan("--card", "8GB", config='[storage]\nclips = "none"')[0]["Days of card"][1] == "no limit"


def test_a_recorders_trial_gives_its_share_format_and_compression(plan, tmp_path):
    config = '[storage]\nclips = "flac"\naudit_share = 0.5\nout = "trial"'
    (tmp_path / "recorder.toml").write_text(config)
    clock = SimulatedClock(datetime(2030, 5, 1, 4, 59, tzinfo=UTC))
    microphone = SimulatedMicrophone(clock, forest(calls_s=(10, 58, 90), bits=24))
    record(read_config(tmp_path / "recorder.toml"), microphone, 120)
    table, text = plan("trial", config=config)
    listed = rows(tmp_path / "trial")
    lengths_s = [float(row["end_s"]) - float(row["start_s"]) for row in listed if row["label"] != "audit"]
    assert 3 == len(lengths_s) < len(listed)
    assert float(table["kept_share"][0]) == pytest.approx(sum(lengths_s) / 120, abs=0.001)
    assert table["pi_bytes_per_s"][0] == "48000"
    clips = [tmp_path / "trial" / row["clip"] for row in listed]
    flac_share = sum(clip.stat().st_size for clip in clips) / sum(3 * soundfile.info(c).frames for c in clips)
    assert float(table["pi_flac_share"][0]) == pytest.approx(flac_share, abs=0.001)
    assert "and the trial did not: 22." in text


def test_only_the_scheduled_hours_of_a_trial_count(plan, aru, data, tmp_path):
    song, rate_hz = soundfile.read(data / "cards/songmeter/S4A03895_20190522_060000.wav", dtype="int16")
    hush = np.random.default_rng(0).integers(-30, 30, song.shape, np.int16)
    for name, audio in ("20240501_060000.wav", song), ("20240501_140000.wav", hush):
        soundfile.write(tmp_path / name, audio, rate_hz)
    assert aru("detect", ".", "--out", "trial", "--no-clips", "--jobs", "1")[0] == 0
    [row] = rows(tmp_path / "trial")
    dawn_share = (float(row["end_s"]) - float(row["start_s"])) * rate_hz / len(song)
    schedule = 'timezone = "Asia/Tokyo"\n[schedule]\nlisten = ["{}"]'.format
    for period, share in (
        ("05:00 to 08:00", dawn_share),
        ("13:00 to 15:00", 0),
        ("0:00 to 24:00", dawn_share / 2),
    ):
        table, _ = plan("trial", "--card", "1GB", config=schedule(period))
        assert float(table["kept_share"][0]) == pytest.approx(share, abs=0.001)
    assert "of the trial, cnn at 0." in table["kept_share"][1]
    assert "threshold of 0.9 is not the trial's" in plan("trial", config="threshold = 0.9")[1]
    assert "not the trial's" not in plan("trial", config=f"threshold = {row['threshold']}")[1]
    (tmp_path / "recorder.toml").write_text(schedule("20:00 to 21:00"))
    assert "heard nothing in the hours" in aru("plan", "trial", "--config", "recorder.toml")[0]


@pytest.mark.parametrize(
    ("text", "size_bytes"),
    [("128GB", 128e9), (" 64 GiB", 2**36), ("32g", 32e9), ("1,5 To", 1.5e12), ("16,000 MB", 16e9)],
)
def test_cards_as_people_type_them(text, size_bytes):
    assert parse_card_bytes(text) == size_bytes


@pytest.mark.parametrize(
    ("texts", "battery"),
    [
        (["20000mAh", "20,000 mah", "20.000 mAh", "20 000 MAH", "20'000mAh"], (None, 20, None)),
        (["12 volt 7Ah", "7 Ah, 12 Volts"], (None, 7, 12)),
        (["74Wh", "74.0 wh", "0.074kWh"], (74, None, None)),
        (["12,8V 100Ah", "100 Ah at 12.8 V", "100Ah@12.8V", "12.8v100ah", "12.8V, 100Ah"], (None, 100, 12.8)),
    ],
)
def test_batteries_as_people_type_them(texts, battery):
    for text in texts:
        assert parse_battery(text) == pytest.approx(battery)


@given(st.text("0123 .,'vahmwgb", max_size=12))
def test_any_size_is_read_or_refused(text):
    for parse in parse_card_bytes, parse_battery:
        try:
            assert parse(text)
        except AruError as error:
            assert text in str(error)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--card", "128"], "not a number with its unit"),
        (["--card", "74Wh"], "not a size in bytes"),
        (["--card", "64", "GiB"], "use quotes"),
        (["--card", "0GB"], "nothing at all"),
        (["--battery", "100Ah"], "lacks its voltage"),
        (["--battery", "1.280Wh"], "thousands or decimals"),
        (["--battery", "12V"], "not one size"),
        (["--battery", "3xAA"], "the mAh of one"),
        (["--assume", "pi_watts=2"], "Did you mean pi_w?"),
        (["--assume", "pi_w"], "NAME=VALUE"),
        (["--assume", "pi_w=nan"], "above 0"),
        (["--assume", "pi_bytes_per_s=96,000"], "plain number"),
        (["--assume", "kept_share=25"], "up to 1"),
        (["--assume", "moth_rate_hz=96000"], "only 16000"),
        (["--assume", "hours_a_day=0"], "never listens"),
        (["--from", "01/04/2027"], "2027-04-01"),
        (["--days", "0"], "1 to 3,650"),
        (["."], "holds no results"),
    ],
)
def test_bad_input_gets_its_cause(aru, arguments, cause):
    assert cause in aru("plan", *arguments)[0]
