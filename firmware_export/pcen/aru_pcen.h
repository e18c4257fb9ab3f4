/* Per-channel energy normalisation, made independent of gain, and quantised for the network:
 *
 *     M[t] = (1 - smoothing) M[t - 1] + smoothing E[t]
 *     PCEN = (E / (M^alpha L^(1 - alpha)) + delta)^root - delta^root
 *
 * L is the geometric mean of M over the bands. */
#ifndef ARU_PCEN_H
#define ARU_PCEN_H

#include "aru_config.h"

/* `bands` is E. `smoothed` is M, and is moved on by a frame. */
void aru_pcen(float smoothed[ARU_BANDS], const float bands[ARU_BANDS], int8_t row[ARU_BANDS]);

#endif
