/* Counts the instructions and stack of the ring's reader and its detector over a WAV, as JSON.
 * The linker routes some of its calls through here, so what is measured is libaru.a as it ships. */
#include <stdio.h>

#include "aru_reader.h"
#include "clock.h"
#include "wav.h"

#ifndef BLOCK_SAMPLES
#define BLOCK_SAMPLES 1024
#endif
#define PAINTED_WORDS 16384
#define PAINT 0xC5A3E1B7u

/* QEMU is told to make an instruction last 128 ns. */
#define INSTRUCTIONS(ticks) ((double)(ticks) * 1e9 / CLOCK_HZ / 128)
#define RING_SAMPLES (ARU_RING_BUFFERS * ARU_RING_BUFFER_SAMPLES)
/* A ring at a higher rate must be longer. */
#define RING_SCALE(rate_hz) (((rate_hz) - 1) / 48000 + 1)

static aru_reader reader;
static wav_input input;
static int16_t ring[RING_SCALE(96000) * RING_SAMPLES];
static uint32_t samples, stack_words;
static uint64_t total_ticks, resampling_ticks, model_ticks, speech_ticks;

#define COUNT(ticks, call) \
    const uint32_t before = clock_read(); \
    call; \
    ticks += clock_read() - before

void __real_aru_resample(aru_resampler *resampler, float *batch);
void __wrap_aru_resample(aru_resampler *resampler, float *batch)
{
    COUNT(resampling_ticks, __real_aru_resample(resampler, batch));
}

#ifdef ARU_LAYERS
static uint64_t layer_ticks[ARU_LAYERS];

void __real_aru_run_layer(aru_network *network, int16_t *passing, int index);
void __wrap_aru_run_layer(aru_network *network, int16_t *passing, int index)
{
    COUNT(layer_ticks[index], __real_aru_run_layer(network, passing, index));
}
#else
float __real_aru_predict(const void *levels);
float __wrap_aru_predict(const void *levels)
{
    COUNT(model_ticks, const float votes = __real_aru_predict(levels));
    return votes;
}
#endif

#if ARU_HAS_VOICE_DETECTOR
#define SPEECH_STATE_BYTES sizeof(aru_voice_state)

void __real_aru_voice_push(aru_voice_state *state, const int16_t *samples, size_t count);
void __wrap_aru_voice_push(aru_voice_state *state, const int16_t *samples, size_t count)
{
    COUNT(speech_ticks, __real_aru_voice_push(state, samples, count));
}
#else
#define SPEECH_STATE_BYTES 0
#endif

static uint32_t ring_samples(void) { return RING_SCALE(input.rate_hz) * RING_SAMPLES; }

static void start(void)
{
    const uint32_t buffers = ring_samples() / ARU_RING_BUFFER_SAMPLES;
    if (!aru_reader_start(&reader, input.rate_hz, ring, buffers, ARU_RING_BUFFER_SAMPLES, &samples))
        wav_refuse_rate(&input);
}

static void read_ring(void)
{
    aru_buffer buffer;
    while (aru_reader_next(&reader, &buffer)) continue;
}

static void finish(void)
{
    aru_reader_stop(&reader);
    read_ring();
}

/* Fills the stack with a pattern that shows how deep the call goes, makes the call, and returns its ticks. */
__attribute__((noipa)) static uint32_t measure(void (*call)(void))
{
    volatile uint32_t *top, *word;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (word = top - PAINTED_WORDS; word < top; word++) *word = PAINT;

    const uint32_t before = clock_read();
    call();
    const uint32_t ticks = clock_read() - before;

    for (word = top - PAINTED_WORDS; word < top && *word == PAINT;) word++;
    if ((uint32_t)(top - word) > stack_words) stack_words = (uint32_t)(top - word);
    total_ticks += ticks;
    return ticks;
}

int main(void)
{
    uint32_t longest_push_ticks = 0;
    input = wav_open();
    clock_start();
    const uint32_t start_ticks = measure(start);
    for (size_t count; (count = wav_read_mono(&input, ring + samples % ring_samples(), BLOCK_SAMPLES)) > 0;) {
        samples += count;
        const uint32_t ticks = measure(read_ring);
        if (ticks > longest_push_ticks) longest_push_ticks = ticks;
    }
    const uint32_t finish_ticks = measure(finish);
    const uint32_t longest_end_ticks = start_ticks > finish_ticks ? start_ticks : finish_ticks;

    printf("{\"layer_instructions\": [");
#ifdef ARU_LAYERS
    for (int i = 0; i < ARU_LAYERS; model_ticks += layer_ticks[i++])
        printf("%s%.0f", i ? ", " : "", INSTRUCTIONS(layer_ticks[i]));
#endif
    printf("]");
    const aru_state *detector = &reader.gate.detector;
    const struct {
        const char *name;
        double value;
    } counts[] = {
        {"instructions", INSTRUCTIONS(total_ticks)},
        {"resampling_instructions", INSTRUCTIONS(resampling_ticks)},
        {"model_instructions", INSTRUCTIONS(model_ticks)},
        {"speech_instructions", INSTRUCTIONS(speech_ticks)},
        {"longest_push_instructions", INSTRUCTIONS(longest_push_ticks)},
        {"longest_call_instructions",
         INSTRUCTIONS(longest_end_ticks > longest_push_ticks ? longest_end_ticks : longest_push_ticks)},
        {"state_bytes", sizeof reader},
        {"resampling_state_bytes", sizeof detector->resampler},
        {"model_state_bytes", ARU_MODEL_STATE_BYTES},
        {"speech_state_bytes", SPEECH_STATE_BYTES},
        {"stack_bytes", stack_words * sizeof(uint32_t)},
        {"preroll_bytes", ARU_PREROLL_SAMPLES_AT(input.rate_hz) * sizeof *ring},
        {"ring_bytes", ring_samples() * sizeof *ring},
    };
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) printf(", \"%s\": %.0f", counts[i].name, counts[i].value);
    printf(", \"audio_s\": %f}\n", (double)samples / input.rate_hz);
    return 0;
}
