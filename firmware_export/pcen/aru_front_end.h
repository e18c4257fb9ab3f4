/* Per-channel energy normalisation, made independent of gain, and quantised for the network:
 *
 *     M[t] = (1 - smoothing) M[t - 1] + smoothing E[t]
 *     PCEN = (E / (M^alpha L^(1 - alpha)) + delta)^root - delta^root
 *
 * L is the geometric mean of M over the bands. */
#ifndef ARU_FRONT_END_H
#define ARU_FRONT_END_H

#include "aru_config.h"

typedef struct {
    float smoothed[ARU_BANDS]; /* M */
} aru_front_end;

/* M starts as the geometric mean of a stream's opening frames. */
void aru_front_end_start(aru_front_end *pcen, float opening[][ARU_BANDS], int frames);

/* `bands` is E. */
void aru_front_end_push(aru_front_end *pcen, const float bands[ARU_BANDS], int8_t row[ARU_BANDS]);

#endif
