#include "gate_effort.h"

#include "aru.h"
#include "gate_output.h"
#include "wav.h"

#define TABLE "effort.csv"
#define HEADER "timestamp,heard_s,lost_s\n"
/* Dead air is one fixed value, or a last bit that flickers. Each half second is judged by itself. */
#define WIDEST_FLICKER 2
#define WARN_AFTER_FRAMES (2 * ARU_SAMPLE_RATE_HZ)

static FILE *table;
static unsigned channel_count, first, last;
static int16_t lowest[WAV_MAX_CHANNELS], highest[WAV_MAX_CHANNELS];
static uint32_t hop_frames, heard_frames, lost_frames;
static uint64_t dead_frames;
static char timestamp[OUTPUT_TIMESTAMP_BYTES];
static time_t minute;

void effort_start(unsigned channels, unsigned only_channel)
{
    table = output_open_table(TABLE, HEADER);
    channel_count = channels;
    first = only_channel ? only_channel - 1 : 0;
    last = only_channel ? only_channel - 1 : channels - 1;
}

static void end_hop(void)
{
    /* The stream's last, partial half second is too short to be called dead by itself. */
    bool is_live = hop_frames < ARU_HOP_SAMPLES / 10 && !dead_frames;
    for (unsigned each = first; each <= last; each++) is_live |= highest[each] - lowest[each] > WIDEST_FLICKER;
    const bool was_warned = dead_frames >= WARN_AFTER_FRAMES;
    dead_frames = is_live ? 0 : dead_frames + hop_frames;
    if (was_warned != (dead_frames >= WARN_AFTER_FRAMES))
        fputs(is_live ? "aru: The input has a signal again.\n"
                      : "aru: The input has no signal, so this time counts as lost. Check the microphone.\n",
              stderr);
    *(is_live ? &heard_frames : &lost_frames) += hop_frames;
    hop_frames = 0;
}

static void end_row(void)
{
    if (heard_frames + lost_frames == 0) return;
    fprintf(table, "%s,%.6f,%.6f\n", timestamp, (double)heard_frames / ARU_SAMPLE_RATE_HZ,
            (double)lost_frames / ARU_SAMPLE_RATE_HZ);
    output_save(table, TABLE);
    heard_frames = lost_frames = 0;
}

/* With no clock, a row is any 60 s. */
static void start_hop(const struct timespec *time)
{
    const bool is_full = heard_frames + lost_frames >= 60 * ARU_SAMPLE_RATE_HZ;
    if (is_full || (time && time->tv_sec / 60 != minute)) end_row();
    if (!time || heard_frames + lost_frames) return;
    minute = time->tv_sec / 60;
    output_timestamp(timestamp, time);
}

void effort_push(const int16_t *frames, size_t count, const struct timespec *time)
{
    for (; count > 0; count--, frames += channel_count) {
        if (hop_frames == 0) start_hop(time);
        for (unsigned each = first; each <= last; each++) {
            if (hop_frames == 0 || frames[each] < lowest[each]) lowest[each] = frames[each];
            if (hop_frames == 0 || frames[each] > highest[each]) highest[each] = frames[each];
        }
        if (++hop_frames == ARU_HOP_SAMPLES) end_hop();
    }
}

void effort_finish(void)
{
    if (hop_frames) end_hop();
    end_row();
}
