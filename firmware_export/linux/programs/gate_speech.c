#include "gate_speech.h"

#include "wav.h"

/* The hops from the oldest that may yet be kept to the newest that a window covers. */
#define HOPS (ARU_PREROLL_SAMPLES / ARU_HOP_SAMPLES + 3)

static aru_state listeners[WAV_MAX_CHANNELS];
static bool is_listening[WAV_MAX_CHANNELS];
/* A ring of the recent hops that hold speech, each by where it ends. */
static uint64_t speech_ends[HOPS];

static uint64_t *place_of(uint64_t hop_start) { return &speech_ends[hop_start / ARU_HOP_SAMPLES % HOPS]; }

static void note_window(void *context, const aru_event *event)
{
    (void)context;
    if (event->kind != ARU_SCORE || !event->is_speech) return;
    for (uint64_t start = event->start_sample; start < event->end_sample; start += ARU_HOP_SAMPLES)
        *place_of(start) = start + ARU_HOP_SAMPLES;
}

void speech_start(unsigned channels, unsigned only_channel)
{
    for (unsigned channel = 0; channel < channels; channel++) {
        is_listening[channel] = only_channel && channel != only_channel - 1;
        aru_init(&listeners[channel], note_window, NULL);
    }
}

void speech_push(unsigned channel, const int16_t *samples, size_t count)
{
    if (is_listening[channel]) aru_push(&listeners[channel], samples, count);
}

void speech_finish(void)
{
    for (unsigned channel = 0; channel < WAV_MAX_CHANNELS; channel++)
        if (is_listening[channel]) aru_finish(&listeners[channel]);
}

bool speech_is_in(const aru_event *kept)
{
    return kept->is_speech || *place_of(kept->start_sample) > kept->start_sample;
}
