"""The encoder. It keeps every frame and twelve band groups, so one pass serves segments of any length."""

import keras

from aru.features.spectrogram import BANDS

# Channels, kernel in (frames, bands), and stride over bands.
_BLOCKS = ((16, (3, 5), 2), (24, (3, 3), 2), (24, (3, 3), 1), (24, (5, 1), 1))
_CHANNELS = 16


def encoder() -> keras.Model:
    """From (1, frame, band, 1) to (1, frame, band group, channel), less the context at each end."""
    layers = [keras.Input((None, BANDS, 1))]
    for channels, kernel, stride in _BLOCKS:
        layers += [
            keras.layers.ZeroPadding2D((0, kernel[1] // 2)),
            keras.layers.Conv2D(channels, kernel, (1, stride), use_bias=False),
            keras.layers.BatchNormalization(momentum=0.9),
            keras.layers.ReLU(),
        ]
    return keras.Sequential([*layers, keras.layers.Conv2D(_CHANNELS, 1)])


def operations_per_frame(network: keras.Model) -> dict[str, int]:
    convolutions = [layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D)]
    columns = [layer.output.shape[2] for layer in convolutions]
    return {
        "comparisons": sum(n * layer.filters for n, layer in zip(columns, convolutions[:-1], strict=False)),
        "multiply_adds": sum(
            n * layer.kernel.numpy().size for n, layer in zip(columns, convolutions, strict=True)
        ),
    }
