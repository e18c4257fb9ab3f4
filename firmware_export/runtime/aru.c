#include "aru.h"

#include <string.h>

#include "aru_spectrum.h"

#if !defined(ARU_ALLOW_SOFT_FLOAT) && \
    ((defined(__arm__) && !defined(__ARM_FP)) || (defined(__riscv) && !defined(__riscv_flen)) || \
     defined(__XTENSA_SOFT_FLOAT__) || defined(__AVR__))
#warning "This build uses no floating-point unit, so the detector is 10 to 20 times slower and may not keep up. Enable the FPU, or check the self-test and define ARU_ALLOW_SOFT_FLOAT."
#endif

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

#if ARU_HAS_VOICE_DETECTOR

/* A window is reported once both detectors have scored it. */
static void report_waiting(aru_state *state)
{
    for (; state->waiting_scores && state->waiting_speech_scores; state->waiting_scores--, state->waiting_speech_scores--)
        report_window(state, state->waiting[state->windows % ARU_WAITING_WINDOWS]);
}

static aru_verdict *next_waiting(aru_state *state, uint32_t *count)
{
    return &state->waiting[(state->windows + (*count)++) % ARU_WAITING_WINDOWS];
}

static void take_verdict(aru_state *state, aru_verdict verdict)
{
    next_waiting(state, &state->waiting_scores)->score = verdict.score;
    report_waiting(state);
}

static void take_speech_score(void *context, const aru_voice_event *event)
{
    aru_state *state = context;
    if (event->kind != ARU_VOICE_SCORE) return;
    next_waiting(state, &state->waiting_speech_scores)->speech_score = event->speech_score;
    report_waiting(state);
}

#define WITH_VOICE(call) call
#else
#define take_verdict report_window
#define WITH_VOICE(call)
#endif

bool aru_init_at(aru_state *state, uint32_t rate_hz, aru_callback *on_event, void *context)
{
    memset(state, 0, sizeof *state);
    if (!aru_resampler_init(&state->resampler, rate_hz)) return false;
    state->threshold = ARU_THRESHOLD;
    state->speech_threshold = ARU_SPEECH_THRESHOLD;
    state->listener.on_event = on_event;
    state->listener.context = context;
    state->segmenter.hop_samples = ARU_HOP_SAMPLES_AT(rate_hz);
    aru_scorer_start(&state->scorer);
    WITH_VOICE(aru_voice_init_at(&state->voice, rate_hz, take_speech_score, state));
    return true;
}

void aru_init(aru_state *state, aru_callback *on_event, void *context)
{
    aru_init_at(state, ARU_SAMPLE_RATE_HZ, on_event, context);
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
    if (aru_scorer_push(&state->scorer, power, &verdict)) take_verdict(state, verdict);
    memcpy(frame, overlap, ARU_OVERLAP_SAMPLES * sizeof *frame);
    state->frame_samples = ARU_OVERLAP_SAMPLES;
}

void aru_push(aru_state *state, const int16_t *samples, size_t count)
{
    while (count > 0) {
        const size_t taken = aru_resampler_fill(&state->resampler, samples, count);
        state->heard_samples += taken;
        WITH_VOICE(aru_voice_push(&state->voice, samples, taken));
        samples += taken;
        count -= taken;
        if (aru_resampler_is_full(&state->resampler)) take_batch(state);
    }
}

/* A window after the first needs a resampled sample that the one before did not cover. */
static bool has_unscored_audio(const aru_state *state)
{
    const uint64_t covered_hops = state->windows ? (uint64_t)state->windows + 1 : 0;
    const uint32_t half_output_samples = (state->resampler.filter->rate_hz - 1) / (2 * ARU_MODEL_RATE_HZ) + 1;
    return state->heard_samples >= covered_hops * state->segmenter.hop_samples + half_output_samples;
}

void aru_finish(aru_state *state)
{
    if (aru_resampler_flush(&state->resampler)) take_batch(state);
    /* The second detector has now scored every window, so each verdict is reported as it comes. */
    WITH_VOICE(aru_voice_finish(&state->voice));
    while (has_unscored_audio(state)) take_verdict(state, aru_scorer_finish(&state->scorer));
    aru_segmenter_finish(&state->segmenter, state->heard_samples, &state->listener);
}
