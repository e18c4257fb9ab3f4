/* From a stream's rows to a verdict for each window. Beyond either end of the stream, the input is zero. */
#ifndef ARU_NETWORK_H
#define ARU_NETWORK_H

#include "aru_kernels.h"
#include "aru_verdict.h"

/* Takes the next row of the TFLite input. Returns whether that completed an `output`. */
bool aru_predict(aru_network *network, const int8_t row[ARU_ROW_VALUES]);

/* Starts a stream, by feeding the network the rows of zeros that come before it. */
void aru_network_start(aru_network *network);

/* Takes the next row, and returns whether that completed a verdict. */
bool aru_network_push(aru_network *network, const int8_t row[ARU_ROW_VALUES], aru_verdict *verdict);

/* Judges the next window of a stream that has ended. */
aru_verdict aru_network_finish(aru_network *network);

#endif
