import aru
from aru.audio.demo import DEMO_RATE_HZ, soundscape
from aru.audio.resampling import Resampling, ToModelRate
from aru.audio.samples import to_floats


def test_windows_scored_as_a_strip_score_exactly_as_they_do_alone():
    model = aru.load_model("cnn")
    sound = ToModelRate(DEMO_RATE_HZ, Resampling.SHORT).push(to_floats(soundscape()[: 20 * DEMO_RATE_HZ, 0]))
    alone = model.scorer()
    expected = [alone.predict(window) for window in alone.windows.push(sound)]
    assert [verdict.score for verdict in model.scorer().push(sound)] == expected and len(set(expected)) > 5
