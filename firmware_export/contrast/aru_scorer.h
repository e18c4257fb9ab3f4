/* The scorer of a CNN behind the contrast front end. Each frame becomes one row of the network's input. */
#ifndef ARU_SCORER_H
#define ARU_SCORER_H

#include "aru_contrast.h"
#include "aru_network.h"
#include "aru_spectrum.h"

/* How many frames past a window's end are needed to score it. */
#define ARU_LOOKAHEAD_FRAMES ARU_MARGIN_FRAMES
#define ARU_MODEL_STATE_BYTES sizeof(aru_network)

/* All zeros before aru_scorer_start. */
typedef struct {
    aru_contrast contrast;
    aru_network network;
} aru_scorer;

ARU_INLINE void aru_scorer_start(aru_scorer *scorer) { aru_network_start(&scorer->network); }

/* Takes the next frame's spectrum, and returns whether that completed a verdict. */
bool aru_scorer_push(aru_scorer *scorer, const float power[ARU_BINS], aru_verdict *verdict);

/* Judges the next window of a stream that has ended. */
aru_verdict aru_scorer_finish(aru_scorer *scorer);

#endif
