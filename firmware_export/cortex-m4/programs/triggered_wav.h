/* A recording in AudioMoth's T.WAV form: a 16-bit mono WAV in which each stretch that is left out is one block
 * that gives its length. Every stretch but the file's last must be a whole number of pairs of blocks. A WAV
 * holds 4 GB, which is 12 hours of written audio at 48 kHz, so a recording must end before that.
 *
 * A stretch that was lost is written as two, of which the first is one block long. Other programs read that
 * as any other silence, and aru-detect tells it from time that was heard. */
#ifndef TRIGGERED_WAV_H
#define TRIGGERED_WAV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRIGGERED_BLOCK_SAMPLES 256

typedef struct {
    uint32_t rate_hz, data_bytes, gap_blocks;
    bool is_gap_lost;
    const char *start_time;
} triggered_wav;

/* `start_time` is as from board_start_time. AudioMoth's tools need it to expand the file. */
triggered_wav triggered_open(uint32_t rate_hz, const char *start_time);
void triggered_write(triggered_wav *file, const int16_t *samples, size_t count);
void triggered_skip(triggered_wav *file, size_t count);
void triggered_lose(triggered_wav *file, size_t count);
/* Overwrites the samples that were last written, and counts their time as lost. */
void triggered_take_back(triggered_wav *file, size_t count);
void triggered_close(triggered_wav *file);

#endif
