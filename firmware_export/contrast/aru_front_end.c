#include "aru_front_end.h"

#include <float.h>
#include <stdbool.h>
#include <string.h>

#include "aru_math.h"

/* A weight this small is lost in rounding. If it decayed further it would become denormal, which is slow. */
#define NEGLIGIBLE_WEIGHT (ARU_CONTRAST_SMOOTHING * FLT_EPSILON)

static bool is_sounding(const float bands[ARU_BANDS])
{
    for (int band = 0; band < ARU_BANDS; band++)
        if (bands[band] > ARU_SOUNDING_POWER) return true;
    return false;
}

/* A cast rounds down only what is positive, hence the offset. */
ARU_INLINE int8_t quantise(float steps)
{
    const int level = (int)(steps + (ARU_INPUT_ZERO_POINT - INT8_MIN + 0.5f)) + INT8_MIN;
    if (level < ARU_LOWEST_LEVEL) return ARU_LOWEST_LEVEL;
    return (int8_t)(level < ARU_HIGHEST_LEVEL ? level : ARU_HIGHEST_LEVEL);
}

void aru_front_end_push(aru_front_end *contrast, const float bands[ARU_BANDS], int8_t row[2 * ARU_BANDS])
{
    contrast->weight *= contrast->weight > NEGLIGIBLE_WEIGHT ? 1 - ARU_CONTRAST_SMOOTHING : 0;
    /* Digital silence would drag the means so low that the sound after it were all at the upper limit. */
    if (!is_sounding(bands)) {
        memset(row, ARU_INPUT_ZERO_POINT, 2 * ARU_BANDS);
        return;
    }
    contrast->weight += ARU_CONTRAST_SMOOTHING;
    const float share = ARU_CONTRAST_SMOOTHING / contrast->weight;
    float logs[ARU_BANDS], level = 0;
    for (int band = 0; band < ARU_BANDS; band++) {
        logs[band] = aru_log(bands[band]);
        level += contrast->means[band] += share * (logs[band] - contrast->means[band]);
    }
    level /= ARU_BANDS;
    for (int band = 0; band < ARU_BANDS; band++) {
        *row++ = quantise((logs[band] - contrast->means[band]) * ARU_CHANGE_STEPS_PER_LOG);
        *row++ = quantise((logs[band] - level) * ARU_SHAPE_STEPS_PER_LOG);
    }
}
