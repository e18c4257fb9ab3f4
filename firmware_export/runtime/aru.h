/* The bird detector: 16-bit mono audio in, scores and the stretches to keep out. */
#ifndef ARU_H
#define ARU_H

#include <stddef.h>

#include "aru_event.h"
#include "aru_resampler.h"
#include "aru_scorer.h"
#include "aru_segmenter.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ARU_KEEP never reaches further back than this from the start of the block being pushed. */
#define ARU_PREROLL_SAMPLES \
    ((2 + ARU_PADDING_HOPS) * ARU_HOP_SAMPLES + ARU_TAPS + \
     (1 + ARU_LOOKAHEAD_FRAMES) * ARU_STEP_SAMPLES * ARU_DECIMATION)

/* One stream's whole state. Only the thresholds are the caller's to change. */
typedef struct {
    float threshold, speech_threshold;
    aru_listener listener;
    uint64_t heard_samples;
    uint32_t windows; /* enough for 68 years */
    bool has_half_frame;
    float frame[ARU_FRAME_SAMPLES];
    aru_resampler resampler;
    aru_scorer scorer;
    aru_segmenter segmenter;
} aru_state;

/* Starts a stream. `on_event` is called from within aru_push and aru_finish, with `context`. */
void aru_init(aru_state *state, aru_callback *on_event, void *context);

/* Takes any number of samples at ARU_SAMPLE_RATE_HZ. How a stream is cut up never changes a result. */
void aru_push(aru_state *state, const int16_t *samples, size_t count);

/* Scores what is left and ends any open segment. Call aru_init before pushing again. */
void aru_finish(aru_state *state);

#ifdef __cplusplus
}
#endif
#endif
