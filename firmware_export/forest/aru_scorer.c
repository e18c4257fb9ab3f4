#include "aru_scorer.h"

#include <string.h>

#include "aru_math.h"
#include "aru_relative.h"
#include "aru_trees.h"

#define HOP_FRAMES (ARU_WINDOW_FRAMES / 2)
#define DB_PER_LOG_POWER 4.3429448f

static void add_frame(aru_scorer *scorer, const float *power)
{
    float *bands = scorer->bands_db[scorer->frames];
    aru_band_power(power, bands);
    for (int band = 0; band < ARU_BANDS; band++) bands[band] = DB_PER_LOG_POWER * aru_log(bands[band]);
    aru_amps_measure(&scorer->reducer, power, &scorer->amps[scorer->frames]);
    scorer->frames++;
}

static uint8_t quantise(float feature, float offset, float scale)
{
    const float companded = feature < 0 ? -aru_sqrt(-feature) : aru_sqrt(feature);
    return (uint8_t)aru_min(aru_max((companded - offset) * scale + 0.5f, 0), 255);
}

static aru_verdict score_window(aru_scorer *scorer)
{
    float features[ARU_FEATURES];
    uint8_t levels[ARU_FEATURES];
    aru_amps_features(scorer->amps, features);
    aru_relative_features(scorer->bands_db, features + ARU_AMPS_FEATURES);
    for (int i = 0; i < ARU_FEATURES; i++)
        levels[i] = quantise(features[i], aru_feature_offsets[i], aru_feature_scales[i]);

    memcpy(scorer->bands_db, scorer->bands_db + HOP_FRAMES, sizeof scorer->bands_db / 2);
    memcpy(scorer->amps, scorer->amps + HOP_FRAMES, sizeof scorer->amps / 2);
    scorer->frames -= HOP_FRAMES;
    const float vote = aru_predict(levels);
    return (aru_verdict){aru_min(aru_max(vote + (ARU_VOTE_STRETCH - 1) * (vote - 0.5f), 0), 1), 0};
}

bool aru_scorer_push(aru_scorer *scorer, const float power[ARU_BINS], aru_verdict *verdict)
{
    add_frame(scorer, power);
    if (scorer->frames < ARU_WINDOW_FRAMES) return false;
    *verdict = score_window(scorer);
    return true;
}

aru_verdict aru_scorer_finish(aru_scorer *scorer)
{
    if (scorer->frames == 0) {
        const float silence[ARU_BINS] = {0};
        add_frame(scorer, silence);
    }
    /* A short window repeats its frames: padding with silence would pull its floor down to nothing. */
    for (int frame = scorer->frames; frame < ARU_WINDOW_FRAMES; frame++) {
        memcpy(scorer->bands_db[frame], scorer->bands_db[frame - scorer->frames], sizeof *scorer->bands_db);
        scorer->amps[frame] = scorer->amps[frame - scorer->frames];
    }
    return score_window(scorer);
}
