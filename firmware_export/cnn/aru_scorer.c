#include "aru_scorer.h"

ARU_INLINE bool add_frame(aru_scorer *scorer, const float bands[ARU_BANDS], aru_verdict *verdict)
{
    int8_t row[ARU_ROW_VALUES];
    aru_front_end_push(&scorer->front_end, bands, row);
    return aru_network_push(&scorer->network, row, verdict);
}

#if ARU_OPENING_FRAMES
static void start_front_end(aru_scorer *scorer)
{
    aru_verdict none; /* these rows are too few to complete one */
    aru_front_end_start(&scorer->front_end, scorer->opening, scorer->opening_frames);
    for (int frame = 0; frame < scorer->opening_frames; frame++) add_frame(scorer, scorer->opening[frame], &none);
    scorer->has_started = true;
}
#endif

bool aru_scorer_push(aru_scorer *scorer, const float power[ARU_BINS], aru_verdict *verdict)
{
#if ARU_OPENING_FRAMES
    if (!scorer->has_started) {
        aru_band_power(power, scorer->opening[scorer->opening_frames++]);
        if (scorer->opening_frames == ARU_OPENING_FRAMES) start_front_end(scorer);
        return false;
    }
#endif
    float bands[ARU_BANDS];
    aru_band_power(power, bands);
    return add_frame(scorer, bands, verdict);
}

aru_verdict aru_scorer_finish(aru_scorer *scorer)
{
#if ARU_OPENING_FRAMES
    if (!scorer->has_started) start_front_end(scorer);
#endif
    return aru_network_finish(&scorer->network);
}
