"""A forest's arrays as separate trees, and those as the packed table that aru_trees.c reads."""

from dataclasses import dataclass

import numpy as np

from aru.detectors.forest.features import NAMES
from aru.detectors.forest.scorer import LEVELS, MAX_DEPTH
from aru.export.c_source import GeneratedCode
from aru.model.model_file import ModelFile

_LEAF = 256
_SPLIT_SHIFT, _FEATURE_SHIFT, _RIGHT_SHIFT = 24, 18, 9
assert len(NAMES) <= 2 ** (_SPLIT_SHIFT - _FEATURE_SHIFT) and 2**MAX_DEPTH <= _LEAF


@dataclass(frozen=True, slots=True)
class Node:
    """Children are indices into the node's own tree. A leaf has none."""

    depth: int
    feature: int
    split: int
    vote: int
    children: tuple[int, ...]


# Root first, and parents before their children.
Tree = list[Node]


def read_trees(file: ModelFile) -> list[Tree]:
    left, right, feature, split, vote = (
        file.arrays[name].tolist() for name in ("left", "right", "feature", "split", "vote")
    )

    def tree_from(root: int) -> Tree:
        found, tree = [(root, 0)], []
        for at, depth in found:
            if depth > MAX_DEPTH:
                raise ValueError(f"a tree is deeper than {MAX_DEPTH}")
            if not (0 <= feature[at] < len(NAMES) and 0 <= split[at] <= LEVELS and 0 <= vote[at] <= LEVELS):
                raise ValueError("a node is out of range")
            children = () if left[at] == at else (len(found), len(found) + 1)
            if children:
                found += [(left[at], depth + 1), (right[at], depth + 1)]
            tree.append(Node(depth, feature[at], split[at], vote[at], children))
        return tree

    if not len(file.arrays["roots"]):
        raise ValueError("it has no trees")
    return [tree_from(root) for root in file.arrays["roots"].tolist()]


def packed_table(trees: list[Tree]) -> GeneratedCode:
    packed = [_decisions(tree) for tree in trees]
    return GeneratedCode(
        macros={"TREES": len(trees)},
        weights={
            "tree_sizes": np.array([len(words) for words in packed], np.uint8),
            "decisions": np.concatenate(packed).astype(np.uint32),
        },
    )


def _decisions(tree: Tree) -> list[int]:
    deciding = [index for index, node in enumerate(tree) if node.children]
    positions = {index: position for position, index in enumerate(deciding)}
    codes = [positions.get(index, _LEAF + node.vote) for index, node in enumerate(tree)]

    def word(node: Node) -> int:
        left, right = node.children or (0, 0)
        test = node.split << _SPLIT_SHIFT | node.feature << _FEATURE_SHIFT
        return test | codes[right] << _RIGHT_SHIFT | codes[left]

    # A tree that is only a leaf becomes a decision with that leaf on both sides.
    return [word(tree[index]) for index in deciding or [0]]
