/* Reads a recorder's ring of buffers, and says of each whether to write it or skip it.
 *
 * The microphone's interrupt fills the ring in order, round and round, and adds to a count of samples. It
 * need check nothing. The main loop calls aru_reader_next, and does what each buffer's `fate` says. */
#ifndef ARU_READER_H
#define ARU_READER_H

#include "aru_ring.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ARU_WRITE,    /* write the samples, in which speech is already muted */
    ARU_SKIP,     /* they were heard, and hold nothing to keep */
    ARU_LOST,     /* they were overwritten, or the microphone was dead, so log their time as lost */
    ARU_TAKE_BACK /* the buffer that you were just writing was overwritten, so remove it and log it as lost */
} aru_fate;

typedef struct {
    aru_fate fate;
    const int16_t *samples;
    size_t count;
    size_t muted_count; /* of ARU_WRITE */
    bool is_unheard;    /* of ARU_WRITE: part of it was not scored in time, so it may hold speech */
} aru_buffer;

/* It must not be moved. Only the thresholds in `gate.detector` are the caller's to change. */
typedef struct {
    aru_ring_gate gate;
    int16_t *ring;
    const volatile uint32_t *arrived_samples;
    uint32_t buffers, buffer_samples, counted_samples;
    /* How far into the stream the microphone has filled, the gate has scored, and the caller has been answered. */
    uint32_t filled_buffers, filling_samples, heard_buffers, hearing_samples, done_buffers;
    size_t written_count; /* samples in the buffer that the caller is writing, or 0 */
    bool is_gated, has_stopped;
} aru_reader;

/* Call this before the microphone starts. It sets the count to 0, and the first sample must go to `ring[0]`.
 * The count may wrap.
 *
 * Returns false if the gate cannot work, and every buffer is then to be written, unheard. The library must
 * take the rate, the ring must have at least three buffers of at most 4 s, and five eighths of them, rounded
 * down, must hold ARU_DELAY_SAMPLES_AT(rate_hz). */
bool aru_reader_start(aru_reader *reader, uint32_t rate_hz, int16_t *ring, uint32_t buffers,
                      uint32_t buffer_samples, volatile uint32_t *arrived_samples);

/* Scores what has arrived, and returns whether the oldest buffer has its fate. Call it again as soon as a
 * write has ended, and never from an interrupt. */
bool aru_reader_next(aru_reader *reader, aru_buffer *buffer);

/* Call this once the microphone has stopped. aru_reader_next then gives all that is left, and the last
 * buffer may be short. */
void aru_reader_stop(aru_reader *reader);

#ifdef __cplusplus
}
#endif
#endif
