/* The forest's scorer. Each frame is measured once, and serves both windows that hold it. */
#ifndef ARU_SCORER_H
#define ARU_SCORER_H

#include "aru_amps.h"
#include "aru_verdict.h"

/* How many frames past a window's end are needed to score it. */
#define ARU_LOOKAHEAD_FRAMES 0
#define ARU_MODEL_STATE_BYTES 0

/* All zeros before aru_scorer_start. */
typedef struct {
    int frames;
    float bands_db[ARU_WINDOW_FRAMES][ARU_BANDS];
    aru_amps_frame amps[ARU_WINDOW_FRAMES];
    aru_noise_reducer reducer;
} aru_scorer;

ARU_INLINE void aru_scorer_start(aru_scorer *scorer) { (void)scorer; }

/* Takes the next frame's spectrum, and returns whether that completed a verdict. */
bool aru_scorer_push(aru_scorer *scorer, const float power[ARU_BINS], aru_verdict *verdict);

/* Judges the next window of a stream that has ended. */
aru_verdict aru_scorer_finish(aru_scorer *scorer);

#endif
