/* From the input rate to 16 kHz, a batch at a time, with the filter's delay taken out. */
#ifndef ARU_RESAMPLER_H
#define ARU_RESAMPLER_H

#include <stdbool.h>
#include <stddef.h>

#include "aru_spectrum.h"

#define ARU_MAX_DECIMATION 3

typedef struct {
    size_t decimation, filled, capacity;
    int16_t input[ARU_MAX_DECIMATION * (ARU_TAPS_PER_DECIMATION + ARU_BATCH_SAMPLES)];
} aru_resampler;

/* `decimation` is how many input samples make one at 16 kHz. */
void aru_resampler_init(aru_resampler *resampler, size_t decimation);

/* Returns how many samples it had room for. */
size_t aru_resampler_fill(aru_resampler *resampler, const int16_t *samples, size_t count);

static inline bool aru_resampler_is_full(const aru_resampler *resampler)
{
    return resampler->filled == resampler->capacity;
}

/* Fills up with silence, and returns whether a whole batch of real audio was waiting. */
bool aru_resampler_flush(aru_resampler *resampler);

/* Needs a full resampler. The output is not rounded, which quiet audio could not afford. Full scale is 1. */
void aru_resample(aru_resampler *resampler, float batch[ARU_BATCH_SAMPLES]);

/* For a model that was trained through a steeper filter: scales the top bins to what that would have left. */
void aru_match_edge(const aru_resampler *resampler, float power[ARU_BINS]);

#endif
