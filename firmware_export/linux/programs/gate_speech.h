/* Which kept audio is speech, in any channel. Each channel that is not scored gets a detector for this alone. */
#ifndef GATE_SPEECH_H
#define GATE_SPEECH_H

#include "aru.h"

/* `only_channel` is as for birds_start. */
void speech_start(unsigned channels, unsigned only_channel);

/* Call these before birds_push and birds_finish, so that a hop has been checked for speech when it is kept. */
void speech_push(unsigned channel, const int16_t *samples, size_t count);
void speech_finish(void);

/* Whether the samples of an ARU_KEEP event hold speech. */
bool speech_is_in(const aru_event *kept);

#endif
