/* The board, emulated. A timer interrupt plays the DMA, and feeds whole blocks of a WAV at its true pace.
 * The card is a file of the host's. It takes its time over each write, and now and then stalls. */
#include <stdio.h>

#include "board.h"
#include "clock.h"
#include "wav.h"

#ifndef STALL_MS
#define STALL_MS 500
#endif
#define STALL_EVERY_BYTES (256 * 1024)
#define CARD_BYTES_PER_MS 1024
#define MIN_RATE_HZ 8000
#define MAX_RATE_HZ 384000

#define SYSTEM_TICK ((volatile struct { uint32_t control, reload, value; } *)0xE000E010)
#define TICK_WITH_INTERRUPT 7

static wav_input microphone;
static int16_t (*dma_halves)[BOARD_BLOCK_SAMPLES];
static void (*on_dma_block)(const int16_t *half);
static volatile bool is_recording;
/* The emulated clock, which keeps counting after the audio has ended. */
static volatile uint32_t elapsed_blocks;

static FILE *card;
static uint32_t unstalled_bytes, noted_samples, lost_buffers;
static aru_buffer noted;
static double noted_wait_s;

void on_system_tick(void)
{
    int16_t *half = dma_halves[elapsed_blocks++ % 2];
    if (wav_read_mono(&microphone, half, BOARD_BLOCK_SAMPLES) == BOARD_BLOCK_SAMPLES)
        on_dma_block(half);
    else
        is_recording = false;
}

uint32_t board_rate_hz(void)
{
    microphone = wav_open();
    if (microphone.rate_hz < MIN_RATE_HZ || microphone.rate_hz > MAX_RATE_HZ)
        fail("The input is at %lu Hz, and this board records at %d to %d Hz. Resample it.",
             (unsigned long)microphone.rate_hz, MIN_RATE_HZ, MAX_RATE_HZ);
    return microphone.rate_hz;
}

/* The Makefile leaves the time of the file's name here, if it has one. */
const char *board_start_time(void)
{
    static char time[sizeof "YYYYMMDD_HHMMSS"];
    FILE *file = fopen("build/time", "r");
    return file && fread(time, sizeof time - 1, 1, file) ? time : NULL;
}

void board_start_microphone(int16_t halves[2][BOARD_BLOCK_SAMPLES], void (*on_block)(const int16_t *half))
{
    dma_halves = halves;
    on_dma_block = on_block;
    is_recording = true;
    __asm__ volatile("" ::: "memory");
    SYSTEM_TICK->reload = (uint32_t)((uint64_t)CLOCK_HZ * BOARD_BLOCK_SAMPLES / microphone.rate_hz) - 1;
    SYSTEM_TICK->value = 0;
    SYSTEM_TICK->control = TICK_WITH_INTERRUPT;
}

bool board_is_recording(void) { return is_recording; }

void board_sleep(void) { __asm__ volatile("wfi" ::: "memory"); }

static void write_to_host(const void *bytes, size_t count)
{
    if (fwrite(bytes, 1, count, card) != count || fflush(card))
        fail("Cannot write the recording. Check its disk.");
}

void board_open_file(void)
{
    if (!(card = fopen("/dev/fd/4", "wb"))) fail("Cannot write the recording. Check its folder.");
    puts("start_s,end_s,fate,muted_s,waited_s");
}

/* The samples are taken last, so that the file shows it if they were overwritten meanwhile. */
void board_write_file(const void *bytes, size_t count)
{
    uint32_t wait_ms = count / CARD_BYTES_PER_MS;
    if ((unstalled_bytes += count) >= STALL_EVERY_BYTES) {
        unstalled_bytes = 0;
        wait_ms += STALL_MS;
    }
    const uint64_t wait_samples = (uint64_t)wait_ms * microphone.rate_hz / 1000;
    const uint64_t end = elapsed_blocks + (wait_samples + BOARD_BLOCK_SAMPLES - 1) / BOARD_BLOCK_SAMPLES;
    while (elapsed_blocks < end) board_sleep();
    write_to_host(bytes, count);
}

void board_step_back(size_t count) { fseek(card, -(long)count, SEEK_CUR); }

void board_warn(const char *message) { fprintf(stderr, "aru: %s\n", message); }

static double seconds(double samples) { return samples / microphone.rate_hz; }

static const char *fate_of(const aru_buffer *buffer)
{
    if (buffer->fate == ARU_WRITE) return buffer->is_unheard ? "unheard" : "written";
    return buffer->fate == ARU_SKIP ? "skipped" : "lost";
}

/* A row waits for the next, since its buffer may yet be taken back. */
static void print_row(void)
{
    if (noted.count == 0) return;
    printf("%.6f,%.6f,%s,%.6f,%.6f\n", seconds(noted_samples - noted.count), seconds(noted_samples),
           fate_of(&noted), seconds(noted.muted_count), noted_wait_s);
}

void board_note_buffer(const aru_buffer *buffer)
{
    if (buffer->fate != ARU_TAKE_BACK) {
        print_row();
        noted_samples += buffer->count;
    }
    noted = *buffer;
    noted_wait_s = seconds((double)elapsed_blocks * BOARD_BLOCK_SAMPLES - noted_samples);
    lost_buffers += buffer->fate == ARU_LOST || buffer->fate == ARU_TAKE_BACK;
}

void board_close_file(const void *final_header, size_t count)
{
    print_row();
    rewind(card);
    write_to_host(final_header, count);
    fclose(card);
    if (lost_buffers)
        fail("%lu buffers were lost, and the file says so. The input was dead, or the card too slow for the ring.",
             (unsigned long)lost_buffers);
}
