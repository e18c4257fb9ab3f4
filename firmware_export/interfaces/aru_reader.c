#include "aru_reader.h"

#include <string.h>

/* The interrupt's count is read again after at most this many samples have been scored. */
#define BLOCK_SAMPLES 1024
/* A dead microphone gives one fixed value, or a last bit that flickers. */
#define WIDEST_FLICKER 2
/* One buffer fills, one is written, and at least one must wait for its answer. */
#define MIN_BUFFERS 3

bool aru_reader_start(aru_reader *reader, uint32_t rate_hz, int16_t *ring, uint32_t buffers,
                      uint32_t buffer_samples, volatile uint32_t *arrived_samples)
{
    memset(reader, 0, sizeof *reader);
    reader->ring = ring;
    reader->arrived_samples = arrived_samples;
    reader->buffers = buffers;
    reader->buffer_samples = buffer_samples;
    *arrived_samples = 0;
    const uint32_t wait_buffers = buffers < MIN_BUFFERS ? 0 : buffers * ARU_RING_WAIT_BUFFERS / ARU_RING_BUFFERS;
    return reader->is_gated = aru_ring_init(&reader->gate, rate_hz, buffer_samples, wait_buffers);
}

static void count_arrivals(aru_reader *reader)
{
    const uint32_t counted = *reader->arrived_samples;
    const uint32_t samples = reader->filling_samples + (counted - reader->counted_samples);
    reader->counted_samples = counted;
    reader->filled_buffers += samples / reader->buffer_samples;
    reader->filling_samples = samples % reader->buffer_samples;
}

/* Whether a buffer is whole, and will still be after `spare_samples` more have arrived. */
static bool is_safe(const aru_reader *reader, uint32_t buffer, uint32_t spare_samples)
{
    const uint32_t coming = reader->has_stopped ? 0 : spare_samples;
    const uint32_t filling = reader->filled_buffers + (reader->filling_samples + coming) / reader->buffer_samples;
    return filling - buffer < reader->buffers;
}

static int16_t *samples_of(const aru_reader *reader, uint32_t buffer)
{
    return reader->ring + buffer % reader->buffers * reader->buffer_samples;
}

static uint32_t arrived_in(const aru_reader *reader, uint32_t buffer)
{
    if (buffer == reader->filled_buffers) return reader->filling_samples;
    return buffer < reader->filled_buffers ? reader->buffer_samples : 0;
}

/* Scores the next block, and returns whether there was one. A block that has been overwritten, or already
 * handed to the caller (and so perhaps muted), is passed over as unheard. */
static bool hear_block(aru_reader *reader)
{
    const uint32_t buffer = reader->heard_buffers, waiting = arrived_in(reader, buffer) - reader->hearing_samples;
    const uint32_t count = waiting < BLOCK_SAMPLES ? waiting : BLOCK_SAMPLES;
    if (buffer >= reader->done_buffers && is_safe(reader, buffer, BLOCK_SAMPLES))
        aru_ring_push(&reader->gate, samples_of(reader, buffer) + reader->hearing_samples, count);
    else
        aru_ring_miss(&reader->gate, count);
    if ((reader->hearing_samples += count) == reader->buffer_samples) {
        reader->heard_buffers++;
        reader->hearing_samples = 0;
    }
    return count > 0;
}

/* Scores all that has arrived, but stops so that the caller can write once seven eighths of the ring are full. */
static void hear(aru_reader *reader)
{
    const uint32_t spare_samples = reader->buffers * reader->buffer_samples / ARU_RING_BUFFERS;
    while ((reader->has_stopped || is_safe(reader, reader->done_buffers, spare_samples)) && hear_block(reader))
        count_arrivals(reader);
    if (reader->has_stopped && !reader->gate.has_finished) aru_ring_finish(&reader->gate);
}

static bool ask(aru_reader *reader, aru_answer *answer)
{
    if (!reader->is_gated) {
        *answer = (aru_answer){.should_write = true, .is_unheard = true};
        return reader->has_stopped ? arrived_in(reader, reader->done_buffers) > 0
                                   : reader->done_buffers < reader->filled_buffers;
    }
    hear(reader);
    return aru_ring_answer(&reader->gate, reader->filled_buffers, answer);
}

/* Whether the microphone was working. If it was, the loop ends within a few samples. */
static bool has_signal(const aru_reader *reader, uint32_t buffer)
{
    const int16_t *samples = samples_of(reader, buffer);
    const uint32_t count = arrived_in(reader, buffer);
    int32_t lowest = samples[0], highest = lowest;
    for (uint32_t index = 1; index < count && highest - lowest <= WIDEST_FLICKER; index++) {
        if (samples[index] < lowest) lowest = samples[index];
        if (samples[index] > highest) highest = samples[index];
    }
    return highest - lowest > WIDEST_FLICKER;
}

bool aru_reader_next(aru_reader *reader, aru_buffer *buffer)
{
    const size_t written_count = reader->written_count;
    reader->written_count = 0;
    count_arrivals(reader);
    if (written_count && !is_safe(reader, reader->done_buffers - 1, 0)) {
        *buffer = (aru_buffer){.fate = ARU_TAKE_BACK, .count = written_count};
        return true;
    }
    aru_answer answer;
    if (!ask(reader, &answer)) return false;
    const uint32_t oldest = reader->done_buffers++;
    const bool is_live = has_signal(reader, oldest), should_write = answer.should_write && is_live;
    *buffer = (aru_buffer){.fate = is_live && !should_write ? ARU_SKIP : ARU_LOST, .count = arrived_in(reader, oldest)};
    /* Muting takes time. If the interrupt reached this buffer meanwhile, it would erase new sound. */
    if (should_write && is_safe(reader, oldest, BLOCK_SAMPLES)) {
        int16_t *samples = samples_of(reader, oldest);
        const size_t muted_count = answer.speech_end - answer.speech_start;
        memset(samples + answer.speech_start, 0, muted_count * sizeof *samples);
        *buffer = (aru_buffer){ARU_WRITE, samples, buffer->count, muted_count, answer.is_unheard};
        reader->written_count = buffer->count;
    }
    return true;
}

void aru_reader_stop(aru_reader *reader) { reader->has_stopped = true; }
