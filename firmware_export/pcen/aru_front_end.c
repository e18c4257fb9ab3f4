#include "aru_front_end.h"

#include "aru_math.h"

ARU_INLINE int8_t quantise(float value)
{
    const int level = (int)(aru_min(value, ARU_PCEN_CEILING) * ARU_INPUT_LEVELS_PER_UNIT + 0.5f);
    return (int8_t)(level < INT8_MAX - ARU_INPUT_ZERO_POINT ? level + ARU_INPUT_ZERO_POINT : INT8_MAX);
}

void aru_front_end_start(aru_front_end *pcen, float opening[][ARU_BANDS], int frames)
{
    for (int band = 0; band < ARU_BANDS; band++) {
        float mean_log = 0;
        for (int frame = 0; frame < frames; frame++) mean_log += aru_log(opening[frame][band]) / (float)frames;
        pcen->smoothed[band] = aru_exp(mean_log);
    }
}

void aru_front_end_push(aru_front_end *pcen, const float bands[ARU_BANDS], int8_t row[ARU_BANDS])
{
    float *smoothed = pcen->smoothed, log_smoothed[ARU_BANDS], log_level = 0;
    for (int band = 0; band < ARU_BANDS; band++) {
        smoothed[band] += aru_pcen_smoothing[band] * (bands[band] - smoothed[band]);
        log_level += log_smoothed[band] = aru_log(smoothed[band]);
    }
    log_level /= ARU_BANDS;
    for (int band = 0; band < ARU_BANDS; band++) {
        const float gain = aru_exp(aru_pcen_alpha[band] * (log_level - log_smoothed[band]) - log_level);
        const float log_biased = aru_log(bands[band] * gain + aru_pcen_delta[band]);
        row[band] = quantise(aru_exp(aru_pcen_root[band] * log_biased) - aru_pcen_rest[band]);
    }
}
