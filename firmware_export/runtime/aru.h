/* The bird detector: 16-bit mono audio in, scores and the stretches to keep out. */
#ifndef ARU_H
#define ARU_H

#include <stddef.h>

#include "aru_event.h"
#include "aru_resampler.h"
#include "aru_scorer.h"
#include "aru_segmenter.h"

/* A model that has no output for speech can have a second detector beside it. That is a second copy of this
 * library, with other names for its symbols. */
#if ARU_HAS_VOICE_DETECTOR
#include "aru_voice.h"
#define ARU_SECOND_LAG_SAMPLES ARU_VOICE_MODEL_LAG_SAMPLES
#else
#define ARU_SECOND_LAG_SAMPLES 0
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A hop is the step from one window to the next. A window is two hops long. */
#define ARU_HOP_SAMPLES_AT(rate_hz) ((rate_hz) / ARU_HOPS_PER_S)

/* How far past a window's end the model must hear to score it, at 16 kHz. */
#define ARU_MODEL_LAG_SAMPLES (ARU_TAPS_PER_DECIMATION + ARU_OVERLAP_SAMPLES + ARU_LOOKAHEAD_FRAMES * ARU_STEP_SAMPLES)
#define ARU_LAG_SAMPLES (ARU_MODEL_LAG_SAMPLES > ARU_SECOND_LAG_SAMPLES ? ARU_MODEL_LAG_SAMPLES : ARU_SECOND_LAG_SAMPLES)

/* A window is scored no later than this after its start. */
#define ARU_DELAY_SAMPLES_AT(rate_hz) \
    (2 * ARU_HOP_SAMPLES_AT(rate_hz) + ((rate_hz) / 100 * ARU_LAG_SAMPLES - 1) / (ARU_MODEL_RATE_HZ / 100) + 1)

/* ARU_KEEP never reaches further back than this from the start of the block being pushed. */
#define ARU_PREROLL_SAMPLES_AT(rate_hz) \
    (ARU_DELAY_SAMPLES_AT(rate_hz) + ARU_PADDING_HOPS * ARU_HOP_SAMPLES_AT(rate_hz))

#define ARU_HOP_SAMPLES ARU_HOP_SAMPLES_AT(ARU_SAMPLE_RATE_HZ)
#define ARU_PREROLL_SAMPLES ARU_PREROLL_SAMPLES_AT(ARU_SAMPLE_RATE_HZ)

#define ARU_SPECTRUM_ROOM (ARU_BINS > ARU_STEP_SAMPLES ? ARU_BINS : ARU_STEP_SAMPLES)

/* One detector can be this many windows ahead of the other. */
#define ARU_WAITING_WINDOWS (ARU_LAG_SAMPLES / (ARU_MODEL_RATE_HZ / ARU_HOPS_PER_S) + 4)

/* One stream's whole state. It must not be moved. Only the thresholds are the caller's to change. */
typedef struct {
    float threshold, speech_threshold;
    aru_listener listener;
    uint64_t heard_samples;
    uint32_t windows; /* enough for 68 years */
    uint32_t frame_samples;
    /* The frame lies at the end. Its spectrum is written over all that the next frame does not share. */
    float frame_room[ARU_SPECTRUM_ROOM + ARU_OVERLAP_SAMPLES];
    aru_resampler resampler;
    aru_scorer scorer;
    aru_segmenter segmenter;
#if ARU_HAS_VOICE_DETECTOR
    aru_voice_state voice;
    aru_verdict waiting[ARU_WAITING_WINDOWS];
    uint32_t waiting_scores, waiting_speech_scores;
#endif
} aru_state;

/* Starts a stream. `on_event` is called from within aru_push and aru_finish, with `context`.
 * Returns false, and the state must not be used, unless the rate is one of ARU_RATES_TEXT. */
bool aru_init_at(aru_state *state, uint32_t rate_hz, aru_callback *on_event, void *context);

/* The same, at ARU_SAMPLE_RATE_HZ. */
void aru_init(aru_state *state, aru_callback *on_event, void *context);

/* Takes any number of samples. How a stream is cut up never changes a result. */
void aru_push(aru_state *state, const int16_t *samples, size_t count);

/* Scores what is left and ends any open segment. Start a new stream before pushing again. */
void aru_finish(aru_state *state);

#ifdef __cplusplus
}
#endif
#endif
