from pathlib import Path

import pytest

from aru.errors import AruError
from aru.evaluation.targets import about_targets
from aru.labels.kinds import event_from
from aru.labels.recording import LabelledRecording, timed_recording


def kinds(target, *labels):
    recording = timed_recording(
        Path("a.wav"), (event_from(at, at + 1, text) for at, text in enumerate(labels))
    )
    return [event.kind for event in about_targets([recording], [target], False, "")[0].events]


@pytest.mark.parametrize(
    ("target", "own", "other"),
    [
        ("mallard", "MALLARD", "teal"),
        ("mallard", "Anas platyrhynchos_Mallard", "Anas crecca_Green-winged Teal"),
        ("anas_platyrhynchos", "Anas platyrhynchos_Mallard", "Anas crecca_Green-winged Teal"),
        ("mallard", "teal, mallard (female)", "not mallard"),
        ("mallard_call", "Mallard", "teal call"),
        ("stonecurlew", "Stone-curlew", "Curlew"),
        ("curlew", "Curlew", "Stone-curlew"),
        ("robin", "Erithacus rubecula_European Robin", "Robin-chat"),
        ("song thrush", "Song Thrush song", "thrush"),
        ("Erirub", "Erirub_call", "Turmer_call"),
        ("Erirub_song", "Erirub_song", "Erirub_call"),
        ("tree frog", "Tree frog", "wren"),
    ],
)
def test_a_target_finds_its_label_and_no_other(target, own, other):
    assert kinds(target, own, other) == ["bird", "other"]


def test_a_sound_that_may_be_the_target_counts_for_neither_side():
    assert kinds("wren", "wren", "wren?", "", "bird", "song") == ["bird", *["unknown"] * 4]


def test_a_name_that_fits_two_species_is_not_guessed():
    with pytest.raises(
        AruError, match=r"No label is clearly 'owl'\. The labels are: Barn Owl, Tawny Owl, rain"
    ):
        kinds("owl", "rain", "Barn Owl", "Tawny Owl")


def test_labels_that_name_no_species_are_all_of_the_target():
    assert kinds("wren", "", "rain") == ["bird", "other"]


def test_clips_go_by_their_labels():
    labels = [(True, "wren"), (True, "robin"), (True, ""), (False, "wren"), (False, "rain")]
    clips = [
        LabelledRecording(Path(f"{index}"), has_bird, None, label)
        for index, (has_bird, label) in enumerate(labels)
    ]
    judged = {clip.path.name: clip.has_bird for clip in about_targets(clips, ["Wren"], False, "")}
    assert judged == {"0": True, "1": False, "3": False, "4": False}
