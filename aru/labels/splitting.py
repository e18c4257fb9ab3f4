"""Set recordings aside for validation."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate

from aru.errors import AruError
from aru.labels.recording import LabelledRecording

Group = list[LabelledRecording]


def hold_out(
    recordings: Sequence[LabelledRecording], share: float, seed: int
) -> tuple[list[LabelledRecording], list[LabelledRecording]]:
    """The rest, and about `share` of the recordings, in whole groups and in their given order.

    Each class is on both sides where its groups allow; a class with one group stays in the rest.
    """
    if not 0 < share < 1:
        raise AruError(f"The share to hold out is {share:g}. Choose one between 0 and 1.")
    groups = _shuffled_groups(recordings, seed)
    held = {_group_of(group[0]) for stratum in _strata(groups, share) for group in _leading(stratum, share)}
    _add_missing_classes(groups, held)
    return (
        [recording for recording in recordings if _group_of(recording) not in held],
        [recording for recording in recordings if _group_of(recording) in held],
    )


def in_folds(recordings: Sequence[LabelledRecording], count: int, seed: int) -> list[list[LabelledRecording]]:
    """Up to `count` parts for cross-validation, with the classes shared out as evenly as whole groups allow.

    Groups are divided only if one of them holds the whole of a class.
    """
    groups = _shuffled_groups(recordings, seed)
    holding = Counter(has_bird for group in groups for has_bird in {member.has_bird for member in group})
    if 1 in holding.values():
        groups = [[recording] for group in groups for recording in group]
    folds: list[Group] = [[] for _ in range(count)]
    counts = [Counter[bool]() for _ in folds]
    for group in sorted(groups, key=len, reverse=True):
        classes = Counter(member.has_bird for member in group)
        totals = sum(counts, Counter[bool]())
        alike = [sum(own[kind] * classes[kind] for kind in classes) for own in counts]
        # A class that lies in one fold alone is spread first, or the trial without that fold would lack it.
        is_only = [any(0 < own[kind] == totals[kind] for kind in classes) for own in counts]
        least = min(range(count), key=lambda index: (is_only[index], alike[index], len(folds[index])))
        folds[least] += group
        counts[least] += classes
    return [fold for fold in folds if fold]


def _group_of(recording: LabelledRecording) -> str:
    return recording.group.casefold() or str(recording.path)


def _shuffled_groups(recordings: Sequence[LabelledRecording], seed: int) -> list[Group]:
    groups = defaultdict(list)
    for recording in sorted(recordings, key=lambda recording: recording.path):
        groups[_group_of(recording)].append(recording)

    def lot(group: Group) -> bytes:
        # File names alone, so that moving the data changes nothing.
        return hashlib.sha256(ascii((seed, min(member.path.name for member in group))).encode()).digest()

    return sorted(groups.values(), key=lot)


def _classes(group: Group) -> frozenset[Hashable]:
    return frozenset(
        trait for member in group for trait in (member.has_bird, (member.has_bird, member.events is None))
    )


def _strata(groups: list[Group], share: float) -> list[list[Group]]:
    """Groups by their classes, and also by label where it has enough groups to spare one."""
    keys = [(_classes(group), frozenset(member.label for member in group)) for group in groups]
    counts = Counter(keys)
    strata = defaultdict(list)
    for group, key in zip(groups, keys, strict=True):
        strata[key if counts[key] * min(share, 0.5) >= 1 else key[0]].append(group)
    return list(strata.values())


def _leading(stratum: list[Group], share: float) -> list[Group]:
    """The first groups that come closest to the share, but never none or all where there are two."""
    totals = list(accumulate(map(len, stratum)))
    count = min(range(1, len(stratum)), key=lambda n: abs(totals[n - 1] - share * totals[-1]), default=0)
    return stratum[:count]


def _add_missing_classes(groups: list[Group], held: set[str]) -> None:
    """With few groups, a class can be spread over strata that are each too small to divide."""
    in_held = {kind for group in groups if _group_of(group[0]) in held for kind in _classes(group)}
    rest = [group for group in groups if _group_of(group[0]) not in held]
    in_rest = Counter(kind for group in rest for kind in _classes(group))
    for group in rest:
        classes = _classes(group)
        if classes - in_held and all(in_rest[kind] > 1 for kind in classes):
            held.add(_group_of(group[0]))
            in_held |= classes
            in_rest.subtract(classes)
