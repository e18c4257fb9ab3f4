#include "aru_resampler.h"

#include "aru_pairs.h"

/* The silence before a stream that centres the filter on its first sample. */
#define LEAD_SAMPLES ((ARU_TAPS - 1) / 2)
#define STEP_INPUT_SAMPLES (ARU_STEP_SAMPLES * ARU_DECIMATION)

void aru_resampler_init(aru_resampler *resampler)
{
    memset(resampler->input, 0, sizeof resampler->input);
    resampler->filled = LEAD_SAMPLES;
}

size_t aru_resampler_fill(aru_resampler *resampler, const int16_t *samples, size_t count)
{
    const size_t room = ARU_RESAMPLER_SAMPLES - resampler->filled, taken = count < room ? count : room;
    memcpy(resampler->input + resampler->filled, samples, taken * sizeof *samples);
    resampler->filled += taken;
    return taken;
}

bool aru_resampler_flush(aru_resampler *resampler)
{
    const size_t filled = resampler->filled;
    memset(resampler->input + filled, 0, (ARU_RESAMPLER_SAMPLES - filled) * sizeof *resampler->input);
    resampler->filled = ARU_RESAMPLER_SAMPLES;
    return filled + ARU_DECIMATION / 2 >= LEAD_SAMPLES + STEP_INPUT_SAMPLES;
}

#if ARU_DECIMATION == 1

static void filter(const int16_t *input, float *output)
{
    for (int i = 0; i < ARU_STEP_SAMPLES; i++) output[i] = (float)input[i] * (1.0f / 32768);
}

#else

/* Every other output's input lies a whole number of pairs on from the last one's. */
#define SPACING (2 * ARU_DECIMATION)

/* Outputs 0, 2, 4 and 6. Taps are taken SPACING apart, so that each loaded pair serves all four in turn. */
static void filter_four(const int16_t *input, float *output)
{
    int32_t a = 0, b = 0, c = 0, d = 0; /* the taps are scaled so that no input overflows these */
#pragma GCC unroll 1
    for (const int16_t *taps = aru_taps; taps < aru_taps + SPACING; taps += 2, input += 2) {
        aru_pair for_a = aru_pair_at(input), for_b = aru_pair_at(input + SPACING);
        aru_pair for_c = aru_pair_at(input + 2 * SPACING);
#pragma GCC unroll 64
        for (int at = 0; at < ARU_TAPS; at += SPACING) {
            const aru_pair tap = aru_pair_at(taps + at), for_d = aru_pair_at(input + at + 3 * SPACING);
            a = aru_add_products(a, tap, for_a);
            b = aru_add_products(b, tap, for_b);
            c = aru_add_products(c, tap, for_c);
            d = aru_add_products(d, tap, for_d);
            for_a = for_b;
            for_b = for_c;
            for_c = for_d;
        }
    }
    output[0] = (float)a * ARU_TAP_SCALE;
    output[2] = (float)b * ARU_TAP_SCALE;
    output[4] = (float)c * ARU_TAP_SCALE;
    output[6] = (float)d * ARU_TAP_SCALE;
}

static void filter(const int16_t *input, float *output)
{
    for (int next = 0; next < ARU_STEP_SAMPLES; next += 8) {
        /* If eights do not fill a step, the last eight overlap those before. */
        const int i = ARU_STEP_SAMPLES % 8 && next > ARU_STEP_SAMPLES - 8 ? ARU_STEP_SAMPLES - 8 : next;
        filter_four(input + i * ARU_DECIMATION, output + i);
        filter_four(input + (i + 1) * ARU_DECIMATION, output + i + 1);
    }
}

#endif

void aru_resample(aru_resampler *resampler, float step[ARU_STEP_SAMPLES])
{
    filter(resampler->input, step);
    resampler->filled = ARU_RESAMPLER_SAMPLES - STEP_INPUT_SAMPLES;
    memmove(resampler->input, resampler->input + STEP_INPUT_SAMPLES, resampler->filled * sizeof(int16_t));
}
