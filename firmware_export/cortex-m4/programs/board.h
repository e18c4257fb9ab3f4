/* What the example recorder needs from a board. A port implements these. */
#ifndef BOARD_H
#define BOARD_H

#include "aru_reader.h"

#define BOARD_BLOCK_SAMPLES 128

/* The rate that the user has chosen. It is asked for once, before anything else. */
uint32_t board_rate_hz(void);

/* The time in UTC as the file is named, "YYYYMMDD_HHMMSS", or NULL if the board has no clock. */
const char *board_start_time(void);

/* DMA fills the two halves in turn. As each fills, its interrupt calls `on_block` with it. */
void board_start_microphone(int16_t halves[2][BOARD_BLOCK_SAMPLES], void (*on_block)(const int16_t *half));

/* False once the recording period is over, and no more blocks will come. */
bool board_is_recording(void);

/* Sleeps until the next interrupt. */
void board_sleep(void);

/* The recording's file. A write returns when the card has taken it, however long that is. */
void board_open_file(void);
void board_write_file(const void *bytes, size_t count);
/* The next write replaces the last `count` bytes. */
void board_step_back(size_t count);
void board_close_file(const void *final_header, size_t count);

/* Tells the user, by a light or a line in a log. */
void board_warn(const char *message);

/* For a log, which a port may leave empty. */
void board_note_buffer(const aru_buffer *buffer);

#endif
