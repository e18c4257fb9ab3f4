/* From flagged windows to padded segments. Each hop is kept or dropped whole. */
#ifndef ARU_SEGMENTER_H
#define ARU_SEGMENTER_H

#include "aru_config.h"
#include "aru_event.h"

/* How many windows, with their padding, cover one hop. */
#define ARU_REACH_WINDOWS (2 + 2 * ARU_PADDING_HOPS)

/* All zeros at the start of a stream, but for `hop_samples`. */
typedef struct {
    uint64_t decided_samples, start_sample;
    uint32_t hop_samples;
    float in_reach[ARU_REACH_WINDOWS]; /* newest first; negative where not flagged */
    uint32_t speech_bits;              /* one for each window, the newest lowest */
    float best_score;
    int windows_in_reach, open_hops;
} aru_segmenter;

/* Takes the next window, and decides the hop that no later window can reach. */
void aru_segmenter_judge(aru_segmenter *segmenter, const aru_event *window, uint64_t heard_samples,
                         const aru_listener *listener);

void aru_segmenter_finish(aru_segmenter *segmenter, uint64_t heard_samples, const aru_listener *listener);

#endif
