"""What the parts of a front end have in common."""

import keras
import numpy as np
from numpy.typing import ArrayLike


class Stage(keras.layers.Layer):  # type: ignore[misc]
    """Gives (scene, frame, feature). A filterbank takes (scene, sample); the rest take the stage before."""

    # Features for each band.
    channels = 1

    def __init__(self) -> None:
        super().__init__()
        # No weight depends on the input, so Keras need not make a trial call.
        self.built = True

    def multiply_adds_per_frame(self) -> int:
        """In a stream that computes each frame once."""
        raise NotImplementedError

    def weight_from(
        self, start: ArrayLike, name: str, within: ArrayLike = (-np.inf, np.inf)
    ) -> keras.Variable:
        """An optimiser clamps it after each step."""
        value, (low, high) = np.asarray(start, np.float32), np.asarray(within, np.float32)
        return self.add_weight(
            value.shape,
            lambda shape, dtype: value,
            name=name,
            constraint=lambda moved: keras.ops.clip(moved, low, high),
        )
