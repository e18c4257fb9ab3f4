#include "aru_ring.h"

/* The longest buffer that, with its padding and the detector's delay, fits in the 32 remembered windows. */
#define MAX_BUFFER_S 4

static uint32_t hop_samples(const aru_ring_gate *gate) { return ARU_HOP_SAMPLES_AT(gate->rate_hz); }

static void remember(aru_ring_gate *gate, bool flagged, bool is_speech, bool is_unheard)
{
    gate->flagged_bits = gate->flagged_bits << 1 | flagged;
    gate->speech_bits = gate->speech_bits << 1 | is_speech;
    gate->unheard_bits = gate->unheard_bits << 1 | is_unheard;
    gate->next_window_start += hop_samples(gate);
}

static void on_event(void *context, const aru_event *event)
{
    if (event->kind == ARU_SCORE) remember(context, event->flagged, event->is_speech, false);
}

bool aru_ring_init(aru_ring_gate *gate, uint32_t rate_hz, uint32_t buffer_samples, uint32_t wait_buffers)
{
    gate->rate_hz = rate_hz;
    gate->buffer_samples = buffer_samples;
    gate->wait_buffers = wait_buffers;
    gate->given_samples = gate->resume_sample = gate->next_window_start = 0;
    gate->answered_buffers = gate->flagged_bits = gate->speech_bits = gate->unheard_bits = 0;
    gate->has_finished = false;
    return aru_init_at(&gate->detector, rate_hz, on_event, gate) &&
           buffer_samples <= MAX_BUFFER_S * rate_hz &&
           (uint64_t)wait_buffers * buffer_samples >= ARU_DELAY_SAMPLES_AT(rate_hz);
}

void aru_ring_push(aru_ring_gate *gate, const int16_t *samples, size_t count)
{
    const uint64_t given = gate->given_samples;
    const size_t early = gate->resume_sample > given ? (size_t)(gate->resume_sample - given) : 0;
    if (count > early) aru_push(&gate->detector, samples + early, count - early);
    gate->given_samples += count;
}

void aru_ring_miss(aru_ring_gate *gate, size_t count)
{
    if (count == 0) return;
    gate->given_samples += count;
    while (gate->next_window_start < gate->given_samples) remember(gate, false, false, true);
    gate->resume_sample = gate->next_window_start;

    aru_state *detector = &gate->detector;
    if (detector->heard_samples == 0) return;
    const float threshold = detector->threshold, speech_threshold = detector->speech_threshold;
    aru_init_at(detector, gate->rate_hz, on_event, gate);
    detector->threshold = threshold;
    detector->speech_threshold = speech_threshold;
}

/* What the windows so far say of the buffer that starts at `buffer_start`. */
static aru_answer read_windows(const aru_ring_gate *gate, uint64_t buffer_start, int64_t length)
{
    const int64_t hop = hop_samples(gate), padding = ARU_PADDING_HOPS * hop;
    aru_answer answer = {false, false, 0, 0};
    uint32_t bit = 1;
    /* From the newest window back. `start` and `end` count from the start of the buffer. */
    for (uint64_t next = gate->next_window_start; next > 0; next -= (uint64_t)hop, bit <<= 1) {
        const int64_t start = (int64_t)(next - buffer_start) - hop, end = start + 2 * hop;
        if (end + padding <= 0) break;
        if (bit == 0) { /* the caller asked so late that the older windows are no longer remembered */
            answer.is_unheard = true;
            break;
        }
        if (start - padding < length && (gate->flagged_bits & bit)) answer.should_write = true;
        if (start >= length || end <= 0) continue;
        if (gate->unheard_bits & bit) answer.is_unheard = true;
        if (gate->speech_bits & bit) {
            if (answer.speech_end == 0) answer.speech_end = (uint32_t)(end < length ? end : length);
            answer.speech_start = (uint32_t)(start > 0 ? start : 0);
        }
    }
    return answer;
}

bool aru_ring_answer(aru_ring_gate *gate, uint32_t filled_buffers, aru_answer *answer)
{
    const uint64_t length = gate->buffer_samples, padding = ARU_PADDING_HOPS * hop_samples(gate);
    const uint64_t start = gate->answered_buffers * length, filled = filled_buffers * length;
    const bool is_over = gate->has_finished;
    uint64_t end = start + length;
    if (end > filled) { /* only a stream's last buffer has an answer without having filled */
        if (!is_over || gate->given_samples <= start) return false;
        if (gate->given_samples < end) end = gate->given_samples;
    }
    const bool is_due = is_over || filled >= end + gate->wait_buffers * length;
    /* Whether every window that covers it is in, and whether every one whose padding could reach it is. */
    const bool is_covered = (is_over ? gate->given_samples : gate->next_window_start) >= end;
    const bool is_settled = is_over || gate->next_window_start >= end + padding;
    if (!is_due && !is_covered) return false;

    aru_answer found = read_windows(gate, start, (int64_t)(end - start));
    const bool is_behind = gate->given_samples + length <= filled;
    found.is_unheard |= !is_covered;
    found.should_write |= found.is_unheard || (is_due && is_behind && !is_settled);
    if (!is_due && !is_settled && !found.should_write) return false;
    gate->answered_buffers++;
    *answer = found;
    return true;
}

void aru_ring_finish(aru_ring_gate *gate)
{
    aru_finish(&gate->detector);
    gate->has_finished = true;
}
