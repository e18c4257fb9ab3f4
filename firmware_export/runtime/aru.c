#include "aru.h"

#include <string.h>

#include "aru_spectrum.h"

void aru_init(aru_state *state, aru_callback *on_event, void *context)
{
    memset(state, 0, sizeof *state);
    state->threshold = ARU_THRESHOLD;
    state->speech_threshold = ARU_SPEECH_THRESHOLD;
    state->listener.on_event = on_event;
    state->listener.context = context;
    aru_resampler_init(&state->resampler);
}

static void report_window(aru_state *state, aru_verdict verdict)
{
    const uint64_t start = (uint64_t)state->windows++ * ARU_HOP_SAMPLES;
    const uint64_t whole_end = start + 2 * ARU_HOP_SAMPLES;
    const uint64_t end = whole_end < state->heard_samples ? whole_end : state->heard_samples;
    const bool flagged = verdict.score >= state->threshold;
    const bool is_speech = ARU_HEARS_SPEECH && verdict.speech_score >= state->speech_threshold;
    const aru_event window = {ARU_SCORE, start, end, verdict.score, flagged, verdict.speech_score, is_speech};
    state->listener.on_event(state->listener.context, &window);
    aru_segmenter_judge(&state->segmenter, &window, state->heard_samples, &state->listener);
}

/* Frames overlap by half, so each step of audio completes one. */
static void take_step(aru_state *state)
{
    float *newer_half = state->frame + ARU_STEP_SAMPLES;
    aru_resample(&state->resampler, newer_half);
    if (state->has_half_frame) {
        float power[ARU_BINS];
        aru_verdict verdict;
        aru_power_spectrum(state->frame, power);
        if (aru_scorer_push(&state->scorer, power, &verdict)) report_window(state, verdict);
    }
    memcpy(state->frame, newer_half, ARU_STEP_SAMPLES * sizeof *newer_half);
    state->has_half_frame = true;
}

void aru_push(aru_state *state, const int16_t *samples, size_t count)
{
    while (count > 0) {
        const size_t taken = aru_resampler_fill(&state->resampler, samples, count);
        samples += taken;
        count -= taken;
        state->heard_samples += taken;
        if (aru_resampler_is_full(&state->resampler)) take_step(state);
    }
}

/* A window after the first needs a resampled sample that the one before did not cover. */
static bool has_unscored_audio(const aru_state *state)
{
    const uint64_t covered = state->windows ? ((uint64_t)state->windows + 1) * ARU_HOP_SAMPLES : 0;
    return state->heard_samples + ARU_DECIMATION / 2 >= covered + ARU_DECIMATION;
}

void aru_finish(aru_state *state)
{
    if (aru_resampler_flush(&state->resampler)) take_step(state);
    while (has_unscored_audio(state)) report_window(state, aru_scorer_finish(&state->scorer));
    aru_segmenter_finish(&state->segmenter, state->heard_samples, &state->listener);
}
