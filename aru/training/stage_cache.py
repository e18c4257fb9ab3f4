"""The stages of a long rebuild, saved so that a stopped one carries on and the next model reuses them."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

import aru

SavedArrays = Mapping[str, NDArray[Any]]
Value = TypeVar("Value")
JobInput = TypeVar("JobInput")


class Stage(Generic[Value]):
    """A result that is worked out only when it is needed. Its key stands for all that it depends on."""

    def __init__(self, key: str, compute: Callable[[], Value]) -> None:
        self.key = key
        self._compute, self._computing = cache(compute), Lock()

    def __repr__(self) -> str:
        return self.key

    @property
    def value(self) -> Value:
        with self._computing:
            return self._compute()


class StageCache:
    """A stage is `make(rng, *inputs)`, where an input is a setting or an earlier stage's value.

    Its key is a hash of the seed, those inputs and the code, so a stale result is never taken. Each stage has
    random numbers of its own, so taking one from the folder changes no later one.
    """

    def __init__(self, folder: Path, seed: int, effort: float = 1.0) -> None:
        """`effort` scales every count of scenes and steps, for a quick trial."""
        self.seed = seed
        self._folder, self._effort = folder, effort

    def scaled(self, count: int) -> int:
        return max(2, round(count * self._effort))

    def unsaved(self, name: str, make: Callable[..., Value], *inputs: object) -> Stage[Value]:
        def compute() -> Value:
            values = (given.value if isinstance(given, Stage) else given for given in inputs)
            return make(np.random.default_rng([self.seed, *name.encode()]), *values)

        described = repr((name, self.seed, inputs, inspect.getsource(make), _code_digest()))
        return Stage(hashlib.sha256(described.encode()).hexdigest(), compute)

    def saved(self, name: str, make: Callable[..., SavedArrays], *inputs: object) -> Stage[SavedArrays]:
        stage = self.unsaved(name, make, *inputs)
        path = self._folder / name / f"{stage.key}.npz"

        def load_or_compute() -> SavedArrays:
            if path.exists():
                with np.load(path) as archive:
                    return dict(archive)
            arrays = stage.value
            # A stage can fill gigabytes, so only its latest form is kept.
            path.parent.mkdir(parents=True, exist_ok=True)
            for stale in path.parent.glob("*.npz"):
                stale.unlink()
            np.savez(unfinished := path.with_name("unfinished.npz"), allow_pickle=False, **arrays)
            unfinished.replace(path)
            return arrays

        return Stage(stage.key, load_or_compute)


@cache
def _code_digest() -> str:
    """Of all aru's code but the recipes, in the files called shipped.py.

    Those give their settings to each stage as inputs, so changing one redoes only the stages that it affects.
    """
    paths = sorted(path for path in Path(aru.__file__).parent.rglob("*.py") if path.name != "shipped.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def side_by_side(job: Callable[[JobInput], Value], items: Iterable[JobInput]) -> list[Value]:
    with ThreadPoolExecutor() as threads:
        return list(threads.map(job, items))
