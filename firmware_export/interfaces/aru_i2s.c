#include "aru_i2s.h"

#define BLOCK_SAMPLES 64

void aru_from_i2s(int16_t *samples, const int32_t *words, size_t count, size_t stride, int gain_bits)
{
    for (size_t i = 0; i < count; i++) {
        const int32_t sample = words[i * stride] >> (16 - gain_bits);
        samples[i] = (int16_t)(sample < INT16_MIN ? INT16_MIN : sample > INT16_MAX ? INT16_MAX : sample);
    }
}

void aru_push_i2s(aru_state *state, const int32_t *words, size_t count, size_t stride, int gain_bits)
{
    int16_t block[BLOCK_SAMPLES];
    for (size_t done = 0; done < count; done += BLOCK_SAMPLES) {
        const size_t taken = count - done < BLOCK_SAMPLES ? count - done : BLOCK_SAMPLES;
        aru_from_i2s(block, words + done * stride, taken, stride, gain_bits);
        aru_push(state, block, taken);
    }
}
