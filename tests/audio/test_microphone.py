from types import SimpleNamespace

import numpy as np
import pytest

from aru.audio.capture import PACKET_HEAD, Backlog, CaptureError, open_stream
from aru.audio.microphone import BlockTimer, open_microphone
from aru.audio.samples import AudioFormat, Encoding
from tests.testbed.virtual_microphone import virtual_microphone


def test_a_full_backlog_never_waits_and_marks_the_block_after_a_loss():
    backlog = Backlog(max_bytes=2)
    for data in b"a", b"b", b"c":
        backlog.put(data, False)
    packets = [backlog.get(), backlog.get()]
    for data, overflowed in (b"d", False), (b"e", False), (b"f", True):
        backlog.put(data, overflowed)
        packets.append(backlog.get())
    assert b"".join(packet[PACKET_HEAD.size :] for packet in packets) == b"abdef"
    assert [PACKET_HEAD.unpack_from(packet)[1] for packet in packets] == [False, False, True, False, True]


def test_blocks_that_arrive_late_keep_their_true_times():
    pace, true_s = BlockTimer(1_000), 100 + np.arange(200) / 4
    late_s = np.random.default_rng(0).uniform(0, 0.2, 200) * (np.arange(200) % 5 > 0)
    arrivals_s = true_s + 0.25 + late_s
    arrivals_s[50:65] = arrivals_s[65]
    blocks = [pace.timed(np.zeros((250, 1)), arrival_s, False) for arrival_s in arrivals_s]
    assert np.allclose([block.start_s for block in blocks], true_s, rtol=0, atol=1e-6)
    assert not any(block.overflowed for block in blocks)


def portaudio_with(channels, rate_hz, inputs=(("USB Audio (hw:3,0)", "ALSA"),)):
    """Stands in for a Pi, which has no default input, with devices that take one format only."""
    host_apis = list(dict.fromkeys(host_api for _, host_api in inputs))
    audio = {"max_input_channels": channels, "default_samplerate": rate_hz}
    devices = [
        {"name": name, "index": index, "hostapi": host_apis.index(host_api), **audio}
        for index, (name, host_api) in enumerate(inputs)
    ]

    def stream(**settings):
        if (settings["channels"], settings["samplerate"]) != (channels, rate_hz):
            raise RuntimeError("Invalid sample rate")
        return SimpleNamespace(start=lambda: None, device=settings["device"])

    return SimpleNamespace(
        PortAudioError=RuntimeError,
        query_devices=lambda: devices,
        query_hostapis=lambda index: {"name": host_apis[index]},
        RawInputStream=stream,
        default=SimpleNamespace(device=(-1, 0)),
    )


@pytest.mark.parametrize(("channels", "rate_hz"), [(2, 48_000), (1, 384_000), (6, 16_000)])
@pytest.mark.parametrize("device", [None, "USB"])
def test_a_device_is_opened_in_the_format_that_it_has(device, channels, rate_hz):
    _, opened = open_stream(portaudio_with(channels, rate_hz), Backlog(1), device, 1, None)
    assert (opened["channels"], opened["rate_hz"]) == (channels, rate_hz)


def test_a_channel_that_the_device_lacks_is_refused():
    with pytest.raises(CaptureError, match="no channel 3"):
        open_stream(portaudio_with(2, 48_000), Backlog(1), "USB", 3, None)


# MME cuts a name to 31 characters.
WINDOWS_INPUTS = [
    (name[:31] if host_api == "MME" else name, host_api)
    for host_api in ("MME", "Windows DirectSound", "Windows WASAPI")
    for name in ("Microphone Array (Realtek Audio)", "Microphone (USB PnP Sound Device)")
]


@pytest.mark.parametrize(
    ("device", "index"),
    [("USB", 1), ("realtek", 0), ("Microphone (USB PnP Sound Device)", 3), ("usb wasapi", 5)],
)
def test_a_microphone_that_windows_lists_for_each_host_api_is_opened(device, index):
    stream, _ = open_stream(portaudio_with(2, 48_000, WINDOWS_INPUTS), Backlog(1), device, 1, None)
    assert stream.device == index


@pytest.mark.parametrize(("device", "cause"), [("Microphone", "Several"), ("Dodotronic", "No microphone")])
def test_a_name_that_fits_two_microphones_or_none_is_refused_with_their_names(device, cause):
    with pytest.raises(CaptureError, match=f"{cause}.*Realtek.*USB PnP"):
        open_stream(portaudio_with(2, 48_000, WINDOWS_INPUTS), Backlog(1), device, 1, None)


def test_a_microphone_is_a_source(monkeypatch):
    with virtual_microphone() as microphone:
        for name, value in microphone.env.items():
            monkeypatch.setenv(name, value)
        with open_microphone("vmic") as source:
            assert source.format == AudioFormat(48_000, 1, Encoding.PCM_32) and source.start.tzinfo
            assert next(source.blocks).shape == (12_000, 1)
