/* Plays a recorder whose interrupt overwrites the ring. The input is steps of 32-bit words: the ring's shape,
 * and then for each call of the reader how many samples arrive after it. Prints each buffer's fate. */
#include <stdio.h>
#include <stdlib.h>

#include "aru_reader.h"

static uint32_t next_word(void)
{
    uint32_t word;
    return fread(&word, sizeof word, 1, stdin) ? word : UINT32_MAX;
}

/* Never zero, and different on each lap of the ring. */
static int16_t sample_at(uint32_t index) { return (int16_t)((index * 2654435761u >> 20) + 1); }

int main(void)
{
    static aru_reader reader;
    static volatile uint32_t count = 12345; /* left from an earlier recording */
    const uint32_t rate_hz = next_word(), buffers = next_word(), buffer_samples = next_word();
    int16_t *ring = malloc(buffers * buffer_samples * sizeof *ring);
    uint32_t arrived = 0, done = 0;
    aru_reader_start(&reader, rate_hz, ring, buffers, buffer_samples, &count);
    if (count != 0) return 1;
    count = reader.counted_samples = UINT32_MAX - 50000; /* as after a day, so that it soon wraps */
    reader.gate.detector.threshold = 0;
    reader.gate.detector.speech_threshold = next_word() ? 0 : 2;
    for (bool has_stopped = false;;) {
        aru_buffer buffer;
        const bool has_buffer = aru_reader_next(&reader, &buffer);
        if (!has_buffer && has_stopped) break;
        uint32_t coming = has_stopped ? 0 : next_word();
        if (coming == UINT32_MAX) {
            aru_reader_stop(&reader);
            has_stopped = true;
            coming = 0;
        }
        for (count += coming; coming > 0; coming--, arrived++) ring[arrived % (buffers * buffer_samples)] = sample_at(arrived);
        if (!has_buffer) continue;
        if (buffer.fate == ARU_TAKE_BACK) done -= buffer.count;
        /* The card takes the samples at the end of its write. */
        unsigned wrong = 0, zeros = 0;
        for (size_t i = 0; buffer.fate == ARU_WRITE && i < buffer.count; i++) {
            zeros += buffer.samples[i] == 0;
            wrong += buffer.samples[i] != 0 && buffer.samples[i] != sample_at(done + i);
        }
        printf("%d,%u,%u,%u,%u,%u,%d\n", buffer.fate, done, (unsigned)buffer.count, wrong, zeros,
               (unsigned)buffer.muted_count, buffer.is_unheard);
        done += buffer.count;
    }
    free(ring);
    return 0;
}
