/* A worked example: a recorder that writes only what the detector keeps, with speech muted.
 *
 *     microphone -> DMA halves -(interrupt)-> ring -(main loop)-> detector -(ARU_KEEP)-> card
 *
 * The detector decides seconds after the fact, so the ring holds that pre-roll behind the main loop, and
 * ahead of it what arrives during a slow write. The ring is the one thing that belongs in external RAM. */
#include <string.h>

#include "aru.h"
#include "board.h"

#define BLOCKS_FOR(samples) (((samples) + BOARD_BLOCK_SAMPLES - 1) / BOARD_BLOCK_SAMPLES)
#define BACKLOG_BLOCKS BLOCKS_FOR(ARU_SAMPLE_RATE_HZ)
#define RING_SAMPLES ((BLOCKS_FOR(ARU_PREROLL_SAMPLES) + BACKLOG_BLOCKS) * BOARD_BLOCK_SAMPLES)

static int16_t dma_halves[2][BOARD_BLOCK_SAMPLES];
static int16_t ring[RING_SAMPLES];
static aru_state detector;

/* Each has one writer. They may wrap, as only their difference is used. */
static volatile uint32_t stored_blocks, pushed_blocks;
static volatile uint32_t lost_blocks;

/* Runs in the DMA interrupt, while the other half fills. */
static void store_block(const int16_t *half)
{
    static size_t store_at;
    if (stored_blocks - pushed_blocks == BACKLOG_BLOCKS) {
        lost_blocks++; /* storing it would overwrite audio that may yet be kept */
        return;
    }
    memcpy(ring + store_at, half, sizeof *dma_halves);
    store_at = (store_at + BOARD_BLOCK_SAMPLES) % RING_SAMPLES;
    stored_blocks++;
}

/* The detector has heard these samples, so they can be muted where they lie. */
static void write_run(int16_t *samples, size_t count, bool is_speech)
{
    if (is_speech) memset(samples, 0, count * sizeof *samples);
    board_write_clip(samples, count);
}

static void write_from_ring(const aru_event *kept)
{
    const size_t count = (size_t)(kept->end_sample - kept->start_sample);
    const size_t at = (size_t)(kept->start_sample % RING_SAMPLES), until_wrap = RING_SAMPLES - at;
    write_run(ring + at, count < until_wrap ? count : until_wrap, kept->is_speech);
    if (count > until_wrap) write_run(ring, count - until_wrap, kept->is_speech);
}

static void on_event(void *context, const aru_event *event)
{
    (void)context;
    switch (event->kind) {
    case ARU_SEGMENT_START: board_open_clip(event->start_sample); break;
    case ARU_KEEP: write_from_ring(event); break;
    case ARU_SEGMENT_END: board_close_clip(event->score); break;
    case ARU_SCORE: break;
    }
}

int main(void)
{
    size_t push_at = 0;
    aru_init(&detector, on_event, NULL);
    board_start_microphone(dma_halves, store_block);
    while (board_is_recording() || pushed_blocks != stored_blocks) {
        if (pushed_blocks == stored_blocks) {
            board_sleep(); /* a block that slips in just before this waits for the next, and is not lost */
            continue;
        }
        aru_push(&detector, ring + push_at, BOARD_BLOCK_SAMPLES);
        push_at = (push_at + BOARD_BLOCK_SAMPLES) % RING_SAMPLES;
        pushed_blocks++;
    }
    aru_finish(&detector);
    if (lost_blocks) board_report_loss(lost_blocks);
    return 0;
}
