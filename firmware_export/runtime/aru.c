#include "aru.h"

#include <string.h>

#include "aru_spectrum.h"

bool aru_init_at(aru_state *state, uint32_t rate_hz, aru_callback *on_event, void *context)
{
    const uint32_t decimation = rate_hz / ARU_MODEL_RATE_HZ;
    if (rate_hz % ARU_MODEL_RATE_HZ || decimation < 1 || decimation > ARU_MAX_DECIMATION) return false;
    memset(state, 0, sizeof *state);
    state->threshold = ARU_THRESHOLD;
    state->speech_threshold = ARU_SPEECH_THRESHOLD;
    state->listener.on_event = on_event;
    state->listener.context = context;
    state->segmenter.hop_samples = ARU_HOP_SAMPLES_AT(rate_hz);
    aru_resampler_init(&state->resampler, decimation);
    aru_scorer_start(&state->scorer);
    return true;
}

void aru_init(aru_state *state, aru_callback *on_event, void *context)
{
    aru_init_at(state, ARU_SAMPLE_RATE_HZ, on_event, context);
}

static void report_window(aru_state *state, aru_verdict verdict)
{
    const uint64_t start = (uint64_t)state->windows++ * state->segmenter.hop_samples;
    const uint64_t whole_end = start + 2 * state->segmenter.hop_samples;
    const uint64_t end = whole_end < state->heard_samples ? whole_end : state->heard_samples;
    const bool flagged = verdict.score >= state->threshold;
    const bool is_speech = ARU_HEARS_SPEECH && verdict.speech_score >= state->speech_threshold;
    const aru_event window = {ARU_SCORE, start, end, verdict.score, flagged, verdict.speech_score, is_speech};
    state->listener.on_event(state->listener.context, &window);
    aru_segmenter_judge(&state->segmenter, &window, state->heard_samples, &state->listener);
}

static void take_batch(aru_state *state)
{
    float *power = state->frame_room, *overlap = power + ARU_SPECTRUM_ROOM, *frame = overlap - ARU_STEP_SAMPLES;
    aru_resample(&state->resampler, frame + state->frame_samples);
    state->frame_samples += ARU_BATCH_SAMPLES;
    if (state->frame_samples < ARU_FRAME_SAMPLES) return;

    aru_verdict verdict;
    aru_power_spectrum(frame, power);
    aru_match_edge(&state->resampler, power);
    if (aru_scorer_push(&state->scorer, power, &verdict)) report_window(state, verdict);
    memcpy(frame, overlap, ARU_OVERLAP_SAMPLES * sizeof *frame);
    state->frame_samples = ARU_OVERLAP_SAMPLES;
}

void aru_push(aru_state *state, const int16_t *samples, size_t count)
{
    while (count > 0) {
        const size_t taken = aru_resampler_fill(&state->resampler, samples, count);
        samples += taken;
        count -= taken;
        state->heard_samples += taken;
        if (aru_resampler_is_full(&state->resampler)) take_batch(state);
    }
}

/* A window after the first needs a resampled sample that the one before did not cover. */
static bool has_unscored_audio(const aru_state *state)
{
    const uint64_t covered_hops = state->windows ? (uint64_t)state->windows + 1 : 0;
    const size_t decimation = state->resampler.decimation;
    return state->heard_samples + decimation / 2 >= covered_hops * state->segmenter.hop_samples + decimation;
}

void aru_finish(aru_state *state)
{
    if (aru_resampler_flush(&state->resampler)) take_batch(state);
    while (has_unscored_audio(state)) report_window(state, aru_scorer_finish(&state->scorer));
    aru_segmenter_finish(&state->segmenter, state->heard_samples, &state->listener);
}
