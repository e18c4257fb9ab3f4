/* The scorer of a CNN. Its front end makes each frame into one row of the network's input. */
#ifndef ARU_SCORER_H
#define ARU_SCORER_H

#include "aru_front_end.h"
#include "aru_network.h"
#include "aru_spectrum.h"

/* How many frames past a window's end are needed to score it. */
#define ARU_LOOKAHEAD_FRAMES ARU_MARGIN_FRAMES
#define ARU_MODEL_STATE_BYTES sizeof(aru_network)

/* All zeros before aru_scorer_start. */
typedef struct {
#if ARU_OPENING_FRAMES
    /* A front end may take its starting values from the first frames, which then wait here. */
    bool has_started;
    int opening_frames;
    float opening[ARU_OPENING_FRAMES][ARU_BANDS];
#endif
    aru_front_end front_end;
    aru_network network;
} aru_scorer;

ARU_INLINE void aru_scorer_start(aru_scorer *scorer) { aru_network_start(&scorer->network); }

/* Takes the next frame's spectrum, and returns whether that completed a verdict. */
bool aru_scorer_push(aru_scorer *scorer, const float power[ARU_BINS], aru_verdict *verdict);

/* Judges the next window of a stream that has ended. */
aru_verdict aru_scorer_finish(aru_scorer *scorer);

#endif
