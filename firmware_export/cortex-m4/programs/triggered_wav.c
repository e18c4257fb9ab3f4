#include "triggered_wav.h"

#include <stdio.h>

#include "aru_about.h"
#include "board.h"

#define COUNT_BITS 32

/* One block long, so that every later block lies on a multiple of 512 bytes, where readers look. */
typedef struct {
    char riff[4];
    uint32_t riff_bytes;
    char wave_format[8];
    uint32_t format_bytes;
    uint16_t encoding, channels;
    uint32_t rate_hz, bytes_per_s;
    uint16_t frame_bytes, bits;
    char list[4];
    uint32_t list_bytes;
    char info_comment[8];
    uint32_t comment_bytes;
    char comment[408], info_artist[4];
    uint32_t artist_bytes;
    char artist[32], data[4];
    uint32_t data_bytes;
} triggered_header;

/* By this comment, aru-detect knows the form whatever the file is called, and what the gate listened for. */
static void write_comment(char *text, size_t room, const char *at)
{
    const int used = at ? snprintf(text, room, "Recorded at %.2s:%.2s:%.2s %.2s/%.2s/%.4s (UTC). ", at + 9, at + 11,
                                   at + 13, at + 6, at + 4, at)
                        : 0;
    snprintf(text + used, room - (size_t)used,
             "Recording was triggered by model %s. Skipped time was heard, and held no %.200s.", ARU_MODEL_SHA256,
             ARU_MODEL_LABEL);
}

static triggered_header header_of(const triggered_wav *file)
{
    const uint32_t riff_bytes = sizeof(triggered_header) - 8 + file->data_bytes;
    triggered_header header = {
        "RIFF", riff_bytes, "WAVEfmt ", 16, 1, 1, file->rate_hz, 2 * file->rate_hz, 2, 16,
        "LIST", 460, "INFOICMT", sizeof header.comment, "", "IART", sizeof header.artist, "aru " ARU_VERSION,
        "data", file->data_bytes,
    };
    write_comment(header.comment, sizeof header.comment, file->start_time);
    return header;
}

static void append(triggered_wav *file, const int16_t *samples, size_t count)
{
    board_write_file(samples, count * sizeof *samples);
    file->data_bytes += count * sizeof *samples;
}

/* The block spells how many it stands for, low bit first, with +1 for a one and -1 for a zero. */
static void append_count(triggered_wav *file, uint32_t blocks)
{
    int16_t block[TRIGGERED_BLOCK_SAMPLES] = {0};
    for (int bit = 0; bit < COUNT_BITS; bit++) block[bit] = blocks >> bit & 1 ? 1 : -1;
    append(file, block, TRIGGERED_BLOCK_SAMPLES);
}

static void end_gap(triggered_wav *file)
{
    const bool is_lost = file->is_gap_lost && file->gap_blocks > 1;
    if (is_lost) append_count(file, 1);
    if (file->gap_blocks) append_count(file, file->gap_blocks - is_lost);
    file->gap_blocks = 0;
}

static void add_to_gap(triggered_wav *file, size_t count, bool is_lost)
{
    if (is_lost != file->is_gap_lost) end_gap(file);
    file->is_gap_lost = is_lost;
    file->gap_blocks += count / TRIGGERED_BLOCK_SAMPLES;
}

triggered_wav triggered_open(uint32_t rate_hz, const char *start_time)
{
    const triggered_wav file = {rate_hz, 0, 0, false, start_time};
    const triggered_header header = header_of(&file);
    board_open_file();
    board_write_file(&header, sizeof header);
    return file;
}

void triggered_write(triggered_wav *file, const int16_t *samples, size_t count)
{
    end_gap(file);
    append(file, samples, count);
}

void triggered_skip(triggered_wav *file, size_t count) { add_to_gap(file, count, false); }
void triggered_lose(triggered_wav *file, size_t count) { add_to_gap(file, count, true); }

/* Every block is overwritten, since the samples that took their place were not muted. */
void triggered_take_back(triggered_wav *file, size_t count)
{
    board_step_back(count * sizeof(int16_t));
    file->data_bytes -= count * sizeof(int16_t);
    for (size_t done = 0; done < count; done += TRIGGERED_BLOCK_SAMPLES) append_count(file, 1);
}

void triggered_close(triggered_wav *file)
{
    end_gap(file);
    const triggered_header header = header_of(file);
    board_close_file(&header, sizeof header);
}
