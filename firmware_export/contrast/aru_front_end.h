/* A front end that ignores the recorder's gain, quantised for the network.
 * With L the logarithm of a band's power, and M the running mean of L, its two channels are
 *
 *     L - M                        what has changed
 *     L - (M's mean over bands)    the spectrum's shape */
#ifndef ARU_FRONT_END_H
#define ARU_FRONT_END_H

#include "aru_config.h"

/* All zeros at the start of a stream. */
typedef struct {
    float means[ARU_BANDS];
    float weight; /* of all the frames that are in the means; it tends to 1 */
} aru_front_end;

/* `bands` is each band's power. `row` goes by band, then channel. */
void aru_front_end_push(aru_front_end *contrast, const float bands[ARU_BANDS], int8_t row[2 * ARU_BANDS]);

#endif
