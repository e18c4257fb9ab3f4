/* What the detector tells its caller. */
#ifndef ARU_EVENT_H
#define ARU_EVENT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ARU_SCORE,         /* a window of 1 s, every 0.5 s */
    ARU_SEGMENT_START, /* a segment begins at `start_sample`, padding included */
    ARU_KEEP,          /* the open segment's next samples, half a second at most */
    ARU_SEGMENT_END    /* the whole segment */
} aru_event_kind;

typedef struct {
    aru_event_kind kind;
    uint64_t start_sample, end_sample; /* of the input, since aru_init; the end is exclusive */
    float score;                       /* in 0..1; for a segment, its highest so far */
    bool flagged;                      /* whether the score reaches the threshold */
    float speech_score;                /* of ARU_SCORE, in 0..1; always 0 unless ARU_HEARS_SPEECH */
    bool is_speech;                    /* of ARU_SCORE and ARU_KEEP: whether to mute all these samples */
} aru_event;

typedef void aru_callback(void *context, const aru_event *event);

typedef struct {
    aru_callback *on_event;
    void *context;
} aru_listener;

#endif
