import pytest
import soundfile
import soxr

from aru.labels.collection import read_labelled


@pytest.fixture(scope="session")
def voice(data):
    """Five seconds at 16 kHz of a reader whom no model was trained on."""
    path = next(each.path for each in read_labelled([data / "other"], "test") if each.label == "speech")
    samples, rate_hz = soundfile.read(path, dtype="int16")
    return soxr.resample(samples, rate_hz, 16_000)[:80_000]
