#include "aru_resampler.h"

#include <string.h>

#include "aru_pairs.h"

/* The silence before a stream that centres the filter on its first sample. */
static size_t lead_samples(const aru_filter *filter) { return (filter->tap_count - 1u) / 2; }

/* Where the inputs of a batch's output begin. */
static size_t first_input(const aru_resampler *resampler, size_t output)
{
    return (resampler->phase + output * resampler->filter->step) / resampler->filter->phases;
}

static void set_capacity(aru_resampler *resampler)
{
    resampler->capacity = first_input(resampler, ARU_BATCH_SAMPLES - 1) + resampler->filter->tap_count;
}

bool aru_resampler_init(aru_resampler *resampler, uint32_t rate_hz)
{
    memset(resampler, 0, sizeof *resampler);
    for (int i = 0; i < ARU_RATES; i++)
        if (aru_filters[i].rate_hz == rate_hz) resampler->filter = &aru_filters[i];
    if (!resampler->filter) return false;
    resampler->filled = lead_samples(resampler->filter);
    set_capacity(resampler);
    return true;
}

size_t aru_resampler_fill(aru_resampler *resampler, const int16_t *samples, size_t count)
{
    const size_t room = resampler->capacity - resampler->filled, taken = count < room ? count : room;
    aru_move(resampler->input + resampler->filled, samples, taken);
    resampler->filled += taken;
    return taken;
}

bool aru_resampler_flush(aru_resampler *resampler)
{
    const aru_filter *filter = resampler->filter;
    const size_t filled = resampler->filled, real = filled - lead_samples(filter);
    memset(resampler->input + filled, 0, (resampler->capacity - filled) * sizeof *resampler->input);
    resampler->filled = resampler->capacity;
    /* The stream's length in outputs is rounded to the nearest. */
    return 2 * real * filter->phases + filter->step >= 2 * (resampler->phase + ARU_BATCH_SAMPLES * filter->step);
}

/* Outputs 0, 2, 4, 6 and 8, whose inputs lie a whole number of pairs apart. Taps are taken that far apart
 * too, so that each loaded pair serves all five in turn. Any more would not fit the Cortex-M4's registers. */
ARU_INLINE void filter_five(const int16_t *input, const int16_t *taps, int decimation, float *output)
{
    const int spacing = 2 * decimation;
    int32_t a = 0, b = 0, c = 0, d = 0, e = 0; /* the taps are scaled so that no input overflows these */
#pragma GCC unroll 1
    for (const int16_t *end = taps + spacing; taps != end; taps += 2, input += 2) {
        aru_pair for_a = aru_pair_at(input), for_b = aru_pair_at(input + spacing);
        aru_pair for_c = aru_pair_at(input + 2 * spacing), for_d = aru_pair_at(input + 3 * spacing);
#pragma GCC unroll 64
        for (int at = 0; at < ARU_TAPS_PER_DECIMATION * decimation; at += spacing) {
            const aru_pair tap = aru_pair_at(taps + at), for_e = aru_pair_at(input + at + 4 * spacing);
            a = aru_add_products(a, tap, for_a);
            b = aru_add_products(b, tap, for_b);
            c = aru_add_products(c, tap, for_c);
            d = aru_add_products(d, tap, for_d);
            e = aru_add_products(e, tap, for_e);
            for_a = for_b;
            for_b = for_c;
            for_c = for_d;
            for_d = for_e;
        }
    }
    output[0] = (float)a * ARU_TAP_SCALE;
    output[2] = (float)b * ARU_TAP_SCALE;
    output[4] = (float)c * ARU_TAP_SCALE;
    output[6] = (float)d * ARU_TAP_SCALE;
    output[8] = (float)e * ARU_TAP_SCALE;
}

static void halve_five(const int16_t *input, const int16_t *taps, float *output)
{
    filter_five(input, taps, 2, output);
}

static void third_five(const int16_t *input, const int16_t *taps, float *output)
{
    filter_five(input, taps, 3, output);
}

/* For the rates that `aru export --rates` adds. */
ARU_INLINE float filter_one(const aru_resampler *resampler, size_t output)
{
    const aru_filter *filter = resampler->filter;
    const size_t phase = (resampler->phase + output * filter->step) % filter->phases, count = filter->tap_count;
    const int16_t *input = resampler->input + first_input(resampler, output), *taps = filter->taps + phase * count;
    int32_t sum = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < count; at += 2) sum = aru_add_products(sum, aru_pair_at(input + at), aru_pair_at(taps + at));
    return (float)sum * ARU_TAP_SCALE;
}

void aru_resample(aru_resampler *resampler, float batch[ARU_BATCH_SAMPLES])
{
    const aru_filter *filter = resampler->filter;
    const size_t step = filter->step, used = first_input(resampler, ARU_BATCH_SAMPLES);
    int16_t *input = resampler->input;
    if (step == 1) {
        for (size_t i = 0; i < ARU_BATCH_SAMPLES; i++) batch[i] = (float)input[i] * (1.0f / 32768);
    } else if (ARU_HAS_OTHER_RATES && (filter->phases > 1 || step > 3)) {
        for (size_t i = 0; i < ARU_BATCH_SAMPLES; i++) batch[i] = filter_one(resampler, i);
    } else {
        void (*const five)(const int16_t *, const int16_t *, float *) = step == 2 ? halve_five : third_five;
        for (size_t i = 0; i < ARU_BATCH_SAMPLES; i += 10) {
            five(input + i * step, filter->taps, batch + i);
            five(input + (i + 1) * step, filter->taps, batch + i + 1);
        }
    }
    resampler->filled = resampler->capacity - used;
    aru_move(input, input + used, resampler->filled);
    resampler->phase = (resampler->phase + ARU_BATCH_SAMPLES * step) % filter->phases;
    set_capacity(resampler);
}

void aru_match_edge(const aru_resampler *resampler, float power[ARU_BINS])
{
#if ARU_EDGE_BINS
    if (resampler->filter->step == 1) return;
    for (int i = 0; i < ARU_EDGE_BINS; i++) power[ARU_BINS - ARU_EDGE_BINS + i] *= aru_edge_gains[i];
#else
    (void)resampler;
    (void)power;
#endif
}
