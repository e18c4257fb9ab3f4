"""Features of what rises over each band's own noise floor. Gain and steady noise cancel out of them."""

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.spectrogram import BANDS

GROUPS = 6
# A band's ridge is its height over the bands this far to either side: whistles have one, clicks do not.
RIDGE_BANDS = 3
# The peak of plain noise rarely passes this, so frames count by how far they exceed it.
NOISE_PEAK_DB = 6.0

NAMES = (
    *("peak_mean", "peak_spread", "peak_max", "broad_mean", "broad_spread", "broad_rise", "broad_fall"),
    *("contrast_mean", "contrast_max", "band_mean", "band_spread", "band_step", "width", "loud_share"),
    *("flutter", "loudest_band", "loudest_broad", "high_over_low", "floor_ridge", "floor_at_peak"),
    *("busiest_band_share", "level_at_peak"),
    *(
        f"group{group}_{name}"
        for name in ("peak", "spread", "slow_share", "ridge", "mean")
        for group in range(GROUPS)
    ),
)


def relative_features(bands_db: Floats) -> Floats:
    """The features of one window, in the order of `NAMES`, from its 100 frames of band levels."""
    floor_db = np.sort(bands_db, axis=0)[len(bands_db) // 4]
    raw_db = np.maximum(bands_db - floor_db, 0)
    # Three frames together lift a faint call out of the noise's own flicker.
    over_db = (raw_db[:-2] + raw_db[1:-1] + raw_db[2:]) / 3
    return np.concatenate([_peak_features(over_db, raw_db[1:-1], floor_db), _group_features(over_db)])


def _peak_features(over_db: Floats, raw_db: Floats, floor_db: Floats) -> Floats:
    peak_db, band, broad_db = over_db.max(axis=1), over_db.argmax(axis=1), over_db.mean(axis=1)
    contrast_db = peak_db - broad_db
    broad_change_db = broad_db[2:] - broad_db[:-2]
    loudest = int(peak_db.argmax())

    weights = np.maximum(peak_db - NOISE_PEAK_DB, 0) ** 2 + 0.01
    weights /= weights.sum()
    step_weights = np.minimum(weights[1:], weights[:-1])
    band_mean = weights @ band
    frames = np.arange(len(band))
    level_db = over_db + floor_db
    half = BANDS // 2
    return np.array(
        [
            *(peak_db.mean(), peak_db.std(), peak_db[loudest]),
            *(broad_db.mean(), broad_db.std(), broad_change_db.max(), -broad_change_db.min()),
            *(weights @ contrast_db, contrast_db.max()),
            *(band_mean, np.sqrt(weights @ (band - band_mean) ** 2)),
            step_weights @ np.minimum(np.abs(np.diff(band)), 8) / step_weights.sum(),
            weights @ (over_db > 0.6 * peak_db[:, None]).sum(axis=1),
            np.mean(peak_db > (peak_db[loudest] + NOISE_PEAK_DB) / 2),
            weights @ np.abs(raw_db[frames, band] - peak_db),
            *(band[loudest], broad_db[loudest] / (peak_db[loudest] + 1)),
            over_db[:, half // 2 :].max() - over_db[:, : half // 2].max(),
            _ridge_db(floor_db)[half // 2 :].max(),
            weights @ _ridge_db(floor_db)[band],
            np.bincount(band, weights).max(),
            weights @ (level_db.max(axis=1) - level_db[frames, band]),
        ],
        np.float32,
    )


def _group_features(over_db: Floats) -> Floats:
    def by_group(values: Floats) -> Floats:
        return np.maximum.reduceat(values, np.arange(0, BANDS, BANDS // GROUPS), axis=1)

    envelopes = by_group(over_db)
    mean_db, spread_db = envelopes.mean(axis=0), envelopes.std(axis=0)
    slow_power = (np.abs(np.fft.rfft(envelopes - mean_db, 100, axis=0)[1:11]) ** 2).sum(axis=0)
    slow_share = 2 * slow_power / (100 * len(envelopes) * (spread_db**2 + 0.01))
    ridge_db = by_group(_ridge_db(over_db)).max(axis=0)
    return np.concatenate([envelopes.max(axis=0), spread_db, slow_share, ridge_db, mean_db], dtype=np.float32)


def _ridge_db(levels_db: Floats) -> Floats:
    bands = np.arange(BANDS)
    below, above = np.maximum(bands - RIDGE_BANDS, 0), np.minimum(bands + RIDGE_BANDS, BANDS - 1)
    return levels_db - (levels_db[..., below] + levels_db[..., above]) / 2
