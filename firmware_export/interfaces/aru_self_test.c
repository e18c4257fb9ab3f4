#include "aru_self_test.h"

#include "aru_math.h"

#define BLOCK_SAMPLES 200
#define WINDOWS (ARU_TEST_S * ARU_HOPS_PER_S - 1)
/* Rounding moves an int8 network's output by a step or two. A wrong build moves it much further. */
#define MAX_DIFFERENCE 0.25f
/* Scores are held this far from 0 and 1, where a tiny change would be a huge one in log odds. */
#define MARGIN 0.002f

typedef struct {
    uint32_t rate_hz, sample, noise, phase;
} test_signal;

typedef struct {
    const float *expected; /* for each window, its score and then its score for speech */
    int windows;
    float difference;
} comparison;

/* Noise, and four rising chirps a second, which grow louder. It is all integers, so every build makes the
 * same samples, and so does `aru export`. */
static int16_t next_sample(test_signal *signal)
{
    const uint32_t chirp_samples = signal->rate_hz / 4, at = signal->sample % chirp_samples;
    const int32_t chirp = (int32_t)(signal->sample++ / chirp_samples);
    signal->noise = signal->noise * 1664525u + 1013904223u;
    signal->phase += (2500 + 12000 * at / signal->rate_hz) * (UINT32_MAX / signal->rate_hz);
    const int32_t saw = (int32_t)(signal->phase >> 16) - 32768;
    const int32_t tone = saw * (32768 - (saw < 0 ? -saw : saw)) >> 20;
    return (int16_t)((int32_t)(signal->noise >> 23) - 256 + (at < chirp_samples / 2 ? tone * chirp * chirp >> 6 : 0));
}

static float log_odds(float score) { return aru_log((score + MARGIN) / (1 - score + MARGIN)); }

static void compare(void *context, const aru_event *event)
{
    comparison *self = context;
    if (event->kind != ARU_SCORE || self->windows++ >= WINDOWS) return;
    const float gaps[] = {log_odds(event->score) - log_odds(self->expected[0]),
                          log_odds(event->speech_score) - log_odds(self->expected[1])};
    self->difference += aru_max(aru_abs(gaps[0]), aru_abs(gaps[1])) / WINDOWS;
    self->expected += 2;
}

aru_test_result aru_self_test(aru_state *scratch, uint32_t rate_hz, uint32_t (*read_clock)(void),
                              uint32_t clock_hz)
{
    aru_test_result result = {false, false, 0, 0};
    comparison scores = {aru_test_scores, 0, 0};
    if (!aru_init_at(scratch, rate_hz, compare, &scores)) return result;
    scores.expected += (scratch->resampler.filter - aru_filters) * 2 * WINDOWS;

    test_signal signal = {rate_hz, 0, 0, 0};
    float ticks = 0;
    while (signal.sample < ARU_TEST_S * rate_hz) {
        int16_t block[BLOCK_SAMPLES];
        for (int i = 0; i < BLOCK_SAMPLES; i++) block[i] = next_sample(&signal);
        const uint32_t before = read_clock ? read_clock() : 0;
        aru_push(scratch, block, BLOCK_SAMPLES);
        if (read_clock) ticks += (float)(read_clock() - before);
    }
    aru_finish(scratch);

    result.difference = scores.difference;
    result.scores_agree = scores.windows == WINDOWS && scores.difference <= MAX_DIFFERENCE;
    result.core_share = ticks > 0 ? ticks / (float)clock_hz / ARU_TEST_S : 0;
    result.keeps_up = ticks > 0 && result.core_share <= ARU_MAX_CORE_SHARE;
    return result;
}
