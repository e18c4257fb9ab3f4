/* Counts the library's instructions and stack over a WAV, and prints them as JSON.
 * The linker routes two of its calls through here, so what is measured is libaru.a as it ships. */
#include <stdio.h>

#include "aru.h"
#include "wav.h"

#define BLOCK_SAMPLES 1024
#define PAINTED_WORDS 16384
#define PAINT 0xC5A3E1B7u

/* The board's 25 MHz down-counter. QEMU is told to make an instruction last 128 ns. */
#define TIMER ((volatile struct { uint32_t control, value, reload; } *)0x40000000)
#define INSTRUCTIONS(ticks) ((double)(ticks) * 40 / 128)

static aru_state detector;
static uint64_t total_ticks, resampling_ticks, model_ticks;
static uint32_t longest_call_ticks, stack_words;

void __real_aru_resample(aru_resampler *resampler, float *step);
void __wrap_aru_resample(aru_resampler *resampler, float *step)
{
    const uint32_t before = TIMER->value;
    __real_aru_resample(resampler, step);
    resampling_ticks += before - TIMER->value;
}

#ifdef ARU_LAYERS
typedef bool prediction;
#else
typedef float prediction;
#endif

/* Either model's aru_predict takes at most two pointers. */
prediction __real_aru_predict(void *a, void *b);
prediction __wrap_aru_predict(void *a, void *b)
{
    const uint32_t before = TIMER->value;
    const prediction made = __real_aru_predict(a, b);
    model_ticks += before - TIMER->value;
    return made;
}

static void ignore(void *context, const aru_event *event)
{
    (void)context;
    (void)event;
}

/* Pushes a block, or finishes if it is empty, on a freshly painted stack. */
static void measure(const int16_t *block, size_t count)
{
    volatile uint32_t *top, *word;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (word = top - PAINTED_WORDS; word < top; word++) *word = PAINT;

    const uint32_t before = TIMER->value;
    if (count > 0)
        aru_push(&detector, block, count);
    else
        aru_finish(&detector);
    const uint32_t ticks = before - TIMER->value;

    for (word = top - PAINTED_WORDS; word < top && *word == PAINT;) word++;
    if ((uint32_t)(top - word) > stack_words) stack_words = (uint32_t)(top - word);
    if (ticks > longest_call_ticks) longest_call_ticks = ticks;
    total_ticks += ticks;
}

int main(void)
{
    int16_t block[BLOCK_SAMPLES];
    size_t count;
    wav_input input = wav_open();
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    aru_init(&detector, ignore, NULL);
    do {
        count = wav_read_mono(&input, block, BLOCK_SAMPLES);
        measure(block, count);
    } while (count > 0);

    printf("{\"audio_s\": %f, \"instructions\": %.0f, \"resampling_instructions\": %.0f, "
           "\"model_instructions\": %.0f, \"longest_call_instructions\": %.0f, \"state_bytes\": %u, "
           "\"resampling_state_bytes\": %u, \"model_state_bytes\": %u, \"stack_bytes\": %u}\n",
           (double)detector.heard_samples / ARU_SAMPLE_RATE_HZ, INSTRUCTIONS(total_ticks),
           INSTRUCTIONS(resampling_ticks), INSTRUCTIONS(model_ticks), INSTRUCTIONS(longest_call_ticks),
           (unsigned)sizeof detector, (unsigned)sizeof detector.resampler, (unsigned)ARU_MODEL_STATE_BYTES,
           (unsigned)(stack_words * sizeof(uint32_t)));
    return 0;
}
