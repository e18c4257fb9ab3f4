/* A gate for firmware that records into a ring of buffers, and asks of each full one: write it, or skip it?
 *
 * Push the audio as it arrives, and then ask. Answers come in order, one for each buffer. When in doubt,
 * the answer is to write. Make every call from one thread, and none from an interrupt.
 *
 * It cannot know if the microphone overwrites the ring. aru_reader.h makes these calls for you, and does. */
#ifndef ARU_RING_H
#define ARU_RING_H

#include "aru.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What suits a ring of eight buffers: five wait, one fills, and the card has the time of the other two. */
#define ARU_RING_BUFFERS 8
#define ARU_RING_BUFFER_SAMPLES 16384
#define ARU_RING_WAIT_BUFFERS 5

typedef struct {
    bool should_write;
    bool is_unheard; /* part of it was not scored in time, so it may hold speech that is not marked */
    uint32_t speech_start, speech_end; /* the samples of the buffer to mute; both are 0 if there are none */
} aru_answer;

/* It must not be moved. Only the detector's thresholds are the caller's to change. */
typedef struct {
    aru_state detector;
    uint32_t rate_hz, buffer_samples, wait_buffers, answered_buffers;
    uint64_t given_samples;  /* pushed or missed */
    uint64_t resume_sample;  /* where the detector's stream starts, which is on the windows' grid */
    uint64_t next_window_start;
    uint32_t flagged_bits, speech_bits, unheard_bits; /* one for each window, the newest lowest */
    bool has_finished;
} aru_ring_gate;

/* Each buffer will have its answer by the time that `wait_buffers` more have filled.
 *
 * Returns false, and the firmware should record everything, unless the rate is one of ARU_RATES_TEXT, and
 * the wait is at least ARU_DELAY_SAMPLES_AT(rate_hz), and a buffer holds at most 4 s. */
bool aru_ring_init(aru_ring_gate *gate, uint32_t rate_hz, uint32_t buffer_samples, uint32_t wait_buffers);

/* Takes the next samples, in blocks of any size, from where they lie. It neither changes nor keeps them. */
void aru_ring_push(aru_ring_gate *gate, const int16_t *samples, size_t count);

/* Passes over samples that can no longer be pushed. Their buffers are unheard. */
void aru_ring_miss(aru_ring_gate *gate, size_t count);

/* Returns whether the oldest buffer that had no answer has one now. `filled_buffers` counts all that the
 * microphone has filled since aru_ring_init, pushed or not. */
bool aru_ring_answer(aru_ring_gate *gate, uint32_t filled_buffers, aru_answer *answer);

/* Ends the stream. Every buffer that has been begun then has its answer. */
void aru_ring_finish(aru_ring_gate *gate);

#ifdef __cplusplus
}
#endif
#endif
