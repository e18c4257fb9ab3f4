#include "aru_resampler.h"

#include "aru_pairs.h"

static size_t tap_count(size_t decimation)
{
    return decimation == 1 ? 1 : ARU_TAPS_PER_DECIMATION * decimation;
}

/* The silence before a stream that centres the filter on its first sample. */
static size_t lead_samples(size_t decimation) { return (tap_count(decimation) - 1) / 2; }

void aru_resampler_init(aru_resampler *resampler, size_t decimation)
{
    memset(resampler->input, 0, sizeof resampler->input);
    resampler->decimation = decimation;
    resampler->filled = lead_samples(decimation);
    resampler->capacity = tap_count(decimation) + (ARU_BATCH_SAMPLES - 1) * decimation;
}

size_t aru_resampler_fill(aru_resampler *resampler, const int16_t *samples, size_t count)
{
    const size_t room = resampler->capacity - resampler->filled, taken = count < room ? count : room;
    memcpy(resampler->input + resampler->filled, samples, taken * sizeof *samples);
    resampler->filled += taken;
    return taken;
}

bool aru_resampler_flush(aru_resampler *resampler)
{
    const size_t filled = resampler->filled, decimation = resampler->decimation;
    memset(resampler->input + filled, 0, (resampler->capacity - filled) * sizeof *resampler->input);
    resampler->filled = resampler->capacity;
    return filled + decimation / 2 >= lead_samples(decimation) + ARU_BATCH_SAMPLES * decimation;
}

/* Outputs 0, 2, 4, 6 and 8, whose inputs lie a whole number of pairs apart. Taps are taken that far apart
 * too, so that each loaded pair serves all five in turn. Any more would not fit the Cortex-M4's registers. */
ARU_ALWAYS_INLINE void filter_five(const int16_t *input, const int16_t *taps, int decimation, float *output)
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

static void halve_five(const int16_t *input, float *output) { filter_five(input, aru_taps_32000, 2, output); }
static void third_five(const int16_t *input, float *output) { filter_five(input, aru_taps_48000, 3, output); }

void aru_resample(aru_resampler *resampler, float batch[ARU_BATCH_SAMPLES])
{
    const size_t decimation = resampler->decimation, used = ARU_BATCH_SAMPLES * decimation;
    int16_t *input = resampler->input;
    if (decimation == 1) {
        for (size_t i = 0; i < ARU_BATCH_SAMPLES; i++) batch[i] = (float)input[i] * (1.0f / 32768);
    } else {
        void (*const filter)(const int16_t *, float *) = decimation == 2 ? halve_five : third_five;
        for (size_t i = 0; i < ARU_BATCH_SAMPLES; i += 10) {
            filter(input + i * decimation, batch + i);
            filter(input + (i + 1) * decimation, batch + i + 1);
        }
    }
    resampler->filled = resampler->capacity - used;
    memmove(input, input + used, resampler->filled * sizeof *input);
}

void aru_match_edge(const aru_resampler *resampler, float power[ARU_BINS])
{
#if ARU_EDGE_BINS
    if (resampler->decimation == 1) return;
    for (int i = 0; i < ARU_EDGE_BINS; i++) power[ARU_BINS - ARU_EDGE_BINS + i] *= aru_edge_gains[i];
#else
    (void)resampler;
    (void)power;
#endif
}
