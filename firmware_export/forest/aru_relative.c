#include "aru_relative.h"

#include <stdlib.h>
#include <string.h>

#include "aru_series.h"

/* Each row is the mean of three frames. */
#define ROWS (ARU_WINDOW_FRAMES - 2)
#define GROUP_BANDS (ARU_BANDS / ARU_GROUPS)
#define LOW_BANDS (ARU_BANDS / 4)
#define MAX_BAND_STEP 8
#define MAX_SLOW_HZ 10

/* What the features need of each row, so that the rows themselves are never stored. */
typedef struct {
    float floor_db[ARU_BANDS];
    float peak_db[ROWS], broad_db[ROWS], flutter_db[ROWS], under_loudest_db[ROWS];
    float envelopes_db[ARU_GROUPS][ROWS], ridge_db[ARU_GROUPS];
    float low_peak_db, high_peak_db;
    uint8_t band[ROWS], width[ROWS];
} summary;

ARU_INLINE float ridge_db(const float *levels_db, int band)
{
    const int below = band > ARU_RIDGE_BANDS ? band - ARU_RIDGE_BANDS : 0;
    const int above = band + ARU_RIDGE_BANDS < ARU_BANDS ? band + ARU_RIDGE_BANDS : ARU_BANDS - 1;
    return levels_db[band] - (levels_db[below] + levels_db[above]) / 2;
}

static float highest(const float *values, int count)
{
    float most = values[0];
    for (int i = 1; i < count; i++) most = aru_max(most, values[i]);
    return most;
}

static int index_of(const float *values, float value)
{
    int index = 0;
    while (values[index] != value) index++;
    return index;
}

static void summarise_row(summary *window, int row, const float *over_db, const float *raw_db)
{
    float peak_db = 0, loudest_db = over_db[0] + window->floor_db[0];
    for (int group = 0; group < ARU_GROUPS; group++) {
        window->envelopes_db[group][row] = highest(over_db + group * GROUP_BANDS, GROUP_BANDS);
        peak_db = aru_max(peak_db, window->envelopes_db[group][row]);
    }
    int width = 0;
#pragma GCC unroll 48
    for (int band = 0; band < ARU_BANDS; band++) {
        float *ridge = &window->ridge_db[band / GROUP_BANDS];
        *ridge = aru_max(*ridge, ridge_db(over_db, band));
        loudest_db = aru_max(loudest_db, over_db[band] + window->floor_db[band]);
        width += over_db[band] > 0.6f * peak_db;
    }
    const int band = index_of(over_db, peak_db);
    window->band[row] = (uint8_t)band;
    window->width[row] = (uint8_t)width;
    window->peak_db[row] = peak_db;
    window->broad_db[row] = aru_sum(over_db, ARU_BANDS) / ARU_BANDS;
    window->flutter_db[row] = aru_abs(raw_db[band] - peak_db);
    window->under_loudest_db[row] = loudest_db - (peak_db + window->floor_db[band]);
    window->low_peak_db = aru_max(window->low_peak_db, highest(over_db, LOW_BANDS));
    window->high_peak_db = aru_max(window->high_peak_db, highest(over_db + LOW_BANDS, ARU_BANDS - LOW_BANDS));
}

static void summarise(float bands_db[ARU_WINDOW_FRAMES][ARU_BANDS], summary *window)
{
    for (int band = 0; band < ARU_BANDS; band++) {
        float levels_db[ARU_WINDOW_FRAMES];
        for (int frame = 0; frame < ARU_WINDOW_FRAMES; frame++) levels_db[frame] = bands_db[frame][band];
        window->floor_db[band] = aru_select(levels_db, ARU_WINDOW_FRAMES, ARU_WINDOW_FRAMES / 4);
    }
    window->low_peak_db = window->high_peak_db = 0;
    for (int group = 0; group < ARU_GROUPS; group++) window->ridge_db[group] = -INFINITY;

    float older_db[ARU_BANDS] = {0}, newer_db[ARU_BANDS] = {0}, over_db[ARU_BANDS];
    for (int frame = 0; frame < ARU_WINDOW_FRAMES; frame++) {
        for (int band = 0; band < ARU_BANDS; band++) {
            const float raw_db = aru_max(bands_db[frame][band] - window->floor_db[band], 0);
            over_db[band] = (older_db[band] + newer_db[band] + raw_db) * (1.0f / 3);
            older_db[band] = newer_db[band];
            newer_db[band] = raw_db;
        }
        if (frame >= 2) summarise_row(window, frame - 2, over_db, older_db);
    }
}

/* Means over the rows, in which a row counts by how far its peak passes that of plain noise. */
typedef struct {
    float contrast_db, band, band_spread, band_step, width, flutter_db, floor_ridge_db, under_loudest_db;
    float busiest_band_share;
} weighted_means;

static weighted_means weigh(const summary *window)
{
    float weights[ROWS], band_shares[ARU_BANDS] = {0}, step_weights = 0, band_variance = 0;
    for (int row = 0; row < ROWS; row++)
        weights[row] = aru_square(aru_max(window->peak_db[row] - ARU_NOISE_PEAK_DB, 0)) + 0.01f;
    const float gain = 1 / aru_sum(weights, ROWS);

    weighted_means means = {0};
    for (int row = 0; row < ROWS; row++) {
        const float weight = weights[row] *= gain;
        const int band = window->band[row];
        means.contrast_db += weight * (window->peak_db[row] - window->broad_db[row]);
        means.band += weight * (float)band;
        means.width += weight * (float)window->width[row];
        means.flutter_db += weight * window->flutter_db[row];
        means.floor_ridge_db += weight * ridge_db(window->floor_db, band);
        means.under_loudest_db += weight * window->under_loudest_db[row];
        band_shares[band] += weight;
    }
    for (int row = 1; row < ROWS; row++) {
        const float weight = aru_min(weights[row], weights[row - 1]);
        const int step = abs(window->band[row] - window->band[row - 1]);
        means.band_step += weight * aru_min((float)step, MAX_BAND_STEP);
        step_weights += weight;
    }
    for (int band = 0; band < ARU_BANDS; band++)
        band_variance += band_shares[band] * aru_square((float)band - means.band);
    means.band_step /= step_weights;
    means.band_spread = aru_sqrt(band_variance);
    means.busiest_band_share = highest(band_shares, ARU_BANDS);
    return means;
}

/* Returns where the next features go. */
static float *peak_features(const summary *window, float *features)
{
    const float peak_max_db = highest(window->peak_db, ROWS);
    const int loudest = index_of(window->peak_db, peak_max_db);
    float rise_db = -INFINITY, fall_db = -INFINITY, contrast_max_db = -INFINITY, floor_ridge_db = -INFINITY;
    int loud_rows = 0;
    for (int row = 0; row < ROWS; row++) {
        contrast_max_db = aru_max(contrast_max_db, window->peak_db[row] - window->broad_db[row]);
        loud_rows += window->peak_db[row] > (peak_max_db + ARU_NOISE_PEAK_DB) / 2;
    }
    for (int row = 2; row < ROWS; row++) {
        const float change_db = window->broad_db[row] - window->broad_db[row - 2];
        rise_db = aru_max(rise_db, change_db);
        fall_db = aru_max(fall_db, -change_db);
    }
    for (int band = LOW_BANDS; band < ARU_BANDS; band++)
        floor_ridge_db = aru_max(floor_ridge_db, ridge_db(window->floor_db, band));

    const aru_moments peak = aru_moments_of(window->peak_db, ROWS);
    const aru_moments broad = aru_moments_of(window->broad_db, ROWS);
    const weighted_means means = weigh(window);
    const float values[] = {
        peak.mean, aru_sqrt(peak.variance), peak_max_db,
        broad.mean, aru_sqrt(broad.variance), rise_db, fall_db,
        means.contrast_db, contrast_max_db,
        means.band, means.band_spread, means.band_step, means.width,
        (float)loud_rows / ROWS, means.flutter_db,
        (float)window->band[loudest], window->broad_db[loudest] / (peak_max_db + 1),
        window->high_peak_db - window->low_peak_db,
        floor_ridge_db, means.floor_ridge_db, means.busiest_band_share, means.under_loudest_db,
    };
    memcpy(features, values, sizeof values);
    return features + sizeof values / sizeof *values;
}

/* One group's features lie ARU_GROUPS apart. */
static void group_features(float envelope_db[ROWS], float ridge_max_db, float *features)
{
    const float peak_db = highest(envelope_db, ROWS);
    const aru_moments moments = aru_moments_of(envelope_db, ROWS);
    float slow_power = 0;
    for (int row = 0; row < ROWS; row++) envelope_db[row] -= moments.mean;
    for (int hz = 1; hz <= MAX_SLOW_HZ; hz++) slow_power += aru_norm(aru_rhythm(envelope_db, ROWS, hz));

    features[0] = peak_db;
    features[ARU_GROUPS] = aru_sqrt(moments.variance);
    features[2 * ARU_GROUPS] = 2 * slow_power / (ARU_WINDOW_FRAMES * ROWS * (moments.variance + 0.01f));
    features[3 * ARU_GROUPS] = ridge_max_db;
    features[4 * ARU_GROUPS] = moments.mean;
}

void aru_relative_features(float bands_db[ARU_WINDOW_FRAMES][ARU_BANDS], float *features)
{
    summary window;
    summarise(bands_db, &window);
    features = peak_features(&window, features);
    for (int group = 0; group < ARU_GROUPS; group++)
        group_features(window.envelopes_db[group], window.ridge_db[group], features + group);
}
