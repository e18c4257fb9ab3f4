#include "gate_birds.h"

#include "aru_math.h"
#include "wav.h"

/* The most windows by which one channel can be ahead of the next, as happens when the stream ends. */
#define WINDOWS (ARU_PREROLL_SAMPLES / ARU_HOP_SAMPLES + 3)

static aru_state detectors[WAV_MAX_CHANNELS];
static unsigned first, last;
static aru_event windows[WINDOWS];
static aru_segmenter segmenter = {.hop_samples = ARU_HOP_SAMPLES};
static aru_listener listener;

static void merge_window(void *context, const aru_event *event)
{
    if (event->kind != ARU_SCORE) return;
    const aru_state *detector = context;
    aru_event *window = &windows[event->start_sample / ARU_HOP_SAMPLES % WINDOWS];
    if (detector == &detectors[first]) *window = *event;
    window->score = aru_max(window->score, event->score);
    window->flagged |= event->flagged;
    window->is_speech |= event->is_speech;
    if (detector == &detectors[last])
        aru_segmenter_judge(&segmenter, window, detector->heard_samples, &listener);
}

void birds_start(unsigned channels, unsigned only_channel, float threshold, aru_callback *on_event,
                 void *context)
{
    first = only_channel ? only_channel - 1 : 0;
    last = only_channel ? only_channel - 1 : channels - 1;
    listener = (aru_listener){on_event, context};
    for (unsigned channel = first; channel <= last; channel++) {
        aru_init(&detectors[channel], merge_window, &detectors[channel]);
        detectors[channel].threshold = threshold;
    }
}

void birds_push(unsigned channel, const int16_t *samples, size_t count)
{
    if (first <= channel && channel <= last) aru_push(&detectors[channel], samples, count);
}

void birds_finish(void)
{
    for (unsigned channel = first; channel <= last; channel++) aru_finish(&detectors[channel]);
    aru_segmenter_finish(&segmenter, detectors[last].heard_samples, &listener);
}
