/* A worked example: a recorder that writes only the buffers that hold birds, with speech muted.
 *
 *     microphone -> DMA halves -(interrupt)-> ring of eight buffers -(main loop)-> card
 *
 * The ring is the one thing that belongs in external RAM. */
#include <string.h>

#include "aru_reader.h"
#include "board.h"
#include "triggered_wav.h"

#define RING_SAMPLES (ARU_RING_BUFFERS * ARU_RING_BUFFER_SAMPLES)

static int16_t dma_halves[2][BOARD_BLOCK_SAMPLES], ring[RING_SAMPLES];
static volatile uint32_t arrived_samples;
static aru_reader reader;
static triggered_wav file;

/* Runs in the interrupt. The ring's size is a power of two, so the place stays right when the count wraps. */
static void store_block(const int16_t *half)
{
    memcpy(ring + arrived_samples % RING_SAMPLES, half, sizeof *dma_halves);
    arrived_samples += BOARD_BLOCK_SAMPLES;
}

static void store_buffers(void)
{
    aru_buffer buffer;
    while (aru_reader_next(&reader, &buffer)) {
        board_note_buffer(&buffer);
        switch (buffer.fate) {
        case ARU_WRITE: triggered_write(&file, buffer.samples, buffer.count); break;
        case ARU_SKIP: triggered_skip(&file, buffer.count); break;
        case ARU_LOST: triggered_lose(&file, buffer.count); break;
        case ARU_TAKE_BACK: triggered_take_back(&file, buffer.count); break;
        }
    }
}

int main(void)
{
    const uint32_t rate_hz = board_rate_hz();
    if (!aru_reader_start(&reader, rate_hz, ring, ARU_RING_BUFFERS, ARU_RING_BUFFER_SAMPLES, &arrived_samples))
        board_warn("The library or the ring does not suit this rate, so everything is written, speech included.");
    file = triggered_open(rate_hz, board_start_time());
    board_start_microphone(dma_halves, store_block);
    while (board_is_recording()) {
        store_buffers();
        board_sleep();
    }
    aru_reader_stop(&reader);
    store_buffers();
    triggered_close(&file);
    return 0;
}
