/* How long the gate listened: a row of effort.csv for each minute, and a warning if the microphone is dead. */
#ifndef GATE_EFFORT_H
#define GATE_EFFORT_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* Call it after output_open. `only_channel` counts from 1, and 0 means all. */
void effort_start(unsigned channels, unsigned only_channel);

/* `time` is that of the first frame, or NULL if it is unknown. */
void effort_push(const int16_t *frames, size_t count, const struct timespec *time);
void effort_finish(void);

#endif
