"""Features of what rises over each band's own noise floor. Gain and steady noise cancel out of them."""

import numpy as np

from aru.audio.windows import Floats
from aru.model.spectrogram import BANDS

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
    """A row in the order of `NAMES` for each window, from its band levels by (window, band, frame)."""
    floor_db = np.sort(bands_db)[..., bands_db.shape[-1] // 4, None]
    raw_db = np.maximum(bands_db - floor_db, 0)
    # Three frames together lift a faint call out of the noise's own flicker.
    over_db = (raw_db[..., :-2] + raw_db[..., 1:-1] + raw_db[..., 2:]) / 3
    return np.hstack([_peak_features(over_db, raw_db[..., 1:-1], floor_db), _group_features(over_db)])


def _peak_features(over_db: Floats, raw_db: Floats, floor_db: Floats) -> Floats:
    peak_db, band, broad_db = over_db.max(axis=1), over_db.argmax(axis=1), over_db.mean(axis=1)
    contrast_db = peak_db - broad_db
    broad_change_db = broad_db[:, 2:] - broad_db[:, :-2]
    windows, frames = np.ogrid[: len(band), : band.shape[1]]
    loudest, at_peak = (windows[:, 0], peak_db.argmax(axis=1)), (windows, band, frames)

    weights = np.maximum(peak_db - NOISE_PEAK_DB, 0) ** 2 + 0.01
    weights /= weights.sum(axis=1, keepdims=True)
    step_weights = np.minimum(weights[:, 1:], weights[:, :-1])

    def weighted(values: Floats) -> Floats:
        return np.asarray((weights * values).sum(axis=1))

    band_mean, level_db, floor_ridge_db = weighted(band), over_db + floor_db, _ridge_db(floor_db)[..., 0]
    weight_by_band = np.bincount((windows * BANDS + band).ravel(), weights.ravel(), len(band) * BANDS)
    low = BANDS // 4
    features = [
        *(peak_db.mean(axis=1), peak_db.std(axis=1), peak_db[loudest]),
        *(
            broad_db.mean(axis=1),
            broad_db.std(axis=1),
            broad_change_db.max(axis=1),
            -broad_change_db.min(axis=1),
        ),
        *(weighted(contrast_db), contrast_db.max(axis=1)),
        *(band_mean, np.sqrt(weighted((band - band_mean[:, None]) ** 2))),
        (step_weights * np.minimum(np.abs(np.diff(band)), 8)).sum(axis=1) / step_weights.sum(axis=1),
        weighted((over_db > 0.6 * peak_db[:, None]).sum(axis=1, dtype=np.uint8)),
        np.mean(peak_db > (peak_db[loudest][:, None] + NOISE_PEAK_DB) / 2, axis=1),
        weighted(np.abs(raw_db[at_peak] - peak_db)),
        *(band[loudest], broad_db[loudest] / (peak_db[loudest] + 1)),
        over_db[:, low:].max(axis=(1, 2)) - over_db[:, :low].max(axis=(1, 2)),
        floor_ridge_db[:, low:].max(axis=1),
        weighted(floor_ridge_db[windows, band]),
        weight_by_band.reshape(-1, BANDS).max(axis=1),
        weighted(level_db.max(axis=1) - level_db[at_peak]),
    ]
    return np.array(features, np.float32).T


def _group_features(over_db: Floats) -> Floats:
    envelopes = over_db.reshape(len(over_db), GROUPS, -1, over_db.shape[-1]).max(axis=2)
    mean_db, spread_db = envelopes.mean(axis=2), envelopes.std(axis=2)
    slow_power = (np.abs(np.fft.rfft(envelopes - mean_db[..., None], 100)[..., 1:11]) ** 2).sum(axis=2)
    slow_share = 2 * slow_power / (100 * envelopes.shape[2] * (spread_db**2 + 0.01))
    ridge_db = _ridge_db(over_db).reshape(len(over_db), GROUPS, -1).max(axis=2)
    return np.hstack([envelopes.max(axis=2), spread_db, slow_share, ridge_db, mean_db], dtype=np.float32)


def _ridge_db(levels_db: Floats) -> Floats:
    below, above = (
        levels_db.take(np.arange(BANDS) + step, 1, mode="clip") for step in (-RIDGE_BANDS, RIDGE_BANDS)
    )
    return levels_db - (below + above) / 2
