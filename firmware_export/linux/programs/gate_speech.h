/* Which kept audio is speech, in any channel. Each channel that is not scored gets a detector for this alone. */
#ifndef GATE_SPEECH_H
#define GATE_SPEECH_H

#include "aru.h"

/* `only_channel` is as for birds_start. */
void speech_start(unsigned channels, unsigned only_channel);

/* Call each before its namesake in gate_birds.h, so that a hop has been heard by the time that it is kept. */
void speech_push(unsigned channel, const int16_t *samples, size_t count);
void speech_finish(void);

/* Of an ARU_KEEP. */
bool speech_is_in(const aru_event *kept);

#endif
