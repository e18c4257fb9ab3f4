#include "aru_segmenter.h"

#include "aru_math.h"

#define UNFLAGGED (-1.0f)
/* The two windows that cover the hop being decided. */
#define COVERING_BITS (3u << ARU_PADDING_HOPS)

static void report(const aru_segmenter *segmenter, aru_event_kind kind, uint64_t start, uint64_t end,
                   const aru_listener *listener)
{
    const bool is_speech = kind == ARU_KEEP && (segmenter->speech_bits & COVERING_BITS);
    const aru_event event = {kind, start, end, segmenter->best_score, true, 0, is_speech};
    listener->on_event(listener->context, &event);
}

static void end_segment(aru_segmenter *segmenter, uint64_t end, const aru_listener *listener)
{
    if (segmenter->open_hops) report(segmenter, ARU_SEGMENT_END, segmenter->start_sample, end, listener);
    segmenter->open_hops = 0;
}

static void keep_hop(aru_segmenter *segmenter, uint64_t start, float score, const aru_listener *listener)
{
    if (segmenter->open_hops++ == 0) {
        segmenter->start_sample = start;
        segmenter->best_score = score;
        report(segmenter, ARU_SEGMENT_START, start, start, listener);
    }
    segmenter->best_score = aru_max(segmenter->best_score, score);
    report(segmenter, ARU_KEEP, start, segmenter->decided_samples, listener);
}

/* Whether a long segment can be cut at the hop that begins at `start`, and leave a second or more to keep. */
static bool can_cut(const aru_segmenter *segmenter, uint64_t start, uint64_t heard_samples)
{
    bool is_kept_on = false;
    for (int age = 0; age <= ARU_REACH_WINDOWS - ARU_HOPS_PER_S; age++) is_kept_on |= segmenter->in_reach[age] >= 0;
    return is_kept_on && start + ARU_HOPS_PER_S * segmenter->hop_samples <= heard_samples;
}

/* Takes in a window, and returns the highest score of those whose padding reaches the hop being decided. */
static float slide(aru_segmenter *segmenter, float score)
{
    if (segmenter->windows_in_reach < ARU_REACH_WINDOWS) segmenter->windows_in_reach++;
    float best = score;
    for (int age = segmenter->windows_in_reach - 1; age > 0; age--) {
        segmenter->in_reach[age] = segmenter->in_reach[age - 1];
        best = aru_max(best, segmenter->in_reach[age]);
    }
    segmenter->in_reach[0] = score;
    return best;
}

void aru_segmenter_judge(aru_segmenter *segmenter, const aru_event *window, uint64_t heard_samples,
                         const aru_listener *listener)
{
    const float best = slide(segmenter, window->flagged ? window->score : UNFLAGGED);
    segmenter->speech_bits = segmenter->speech_bits << 1 | window->is_speech;
    if (segmenter->windows_in_reach <= ARU_PADDING_HOPS) return;

    const uint64_t start = segmenter->decided_samples, end = start + segmenter->hop_samples;
    segmenter->decided_samples = end < heard_samples ? end : heard_samples;
    if (best < 0 || (segmenter->open_hops >= ARU_MAX_SEGMENT_HOPS && can_cut(segmenter, start, heard_samples)))
        end_segment(segmenter, start, listener);
    if (best >= 0) keep_hop(segmenter, start, best, listener);
}

void aru_segmenter_finish(aru_segmenter *segmenter, uint64_t heard_samples, const aru_listener *listener)
{
    const aru_event beyond_the_end = {.kind = ARU_SCORE};
    while (segmenter->decided_samples < heard_samples)
        aru_segmenter_judge(segmenter, &beyond_the_end, heard_samples, listener);
    end_segment(segmenter, heard_samples, listener);
}
