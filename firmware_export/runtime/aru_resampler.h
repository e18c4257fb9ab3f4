/* From the input rate to 16 kHz, a batch at a time, with the filter's delay taken out. */
#ifndef ARU_RESAMPLER_H
#define ARU_RESAMPLER_H

#include <stdbool.h>
#include <stddef.h>

#include "aru_spectrum.h"

/* At this rate, `step` inputs make `phases` outputs. Each phase has its own `tap_count` taps. */
typedef struct {
    uint32_t rate_hz;
    uint16_t step, phases, tap_count;
    const int16_t *taps;
} aru_filter;

extern const aru_filter aru_filters[ARU_RATES];

typedef struct {
    const aru_filter *filter;
    size_t phase, filled, capacity;
    int16_t input[ARU_RESAMPLER_INPUTS] ARU_WORD_ALIGNED;
} aru_resampler;

/* Returns false if the library has no filter for the rate. */
bool aru_resampler_init(aru_resampler *resampler, uint32_t rate_hz);

/* Returns how many samples it had room for. */
size_t aru_resampler_fill(aru_resampler *resampler, const int16_t *samples, size_t count);

ARU_INLINE bool aru_resampler_is_full(const aru_resampler *resampler)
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
