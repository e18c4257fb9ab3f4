/* For an I2S microphone, which gives 32-bit words with the sample in their top bits. */
#ifndef ARU_I2S_H
#define ARU_I2S_H

#include "aru.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes `count` samples from every `stride`th word: 2 if the words of two channels alternate, and else 1.
 *
 * Each of `gain_bits`, from 0 to 15, adds 6 dB, and what is then too loud is clipped. These microphones are
 * quiet, so 2 or 3 keeps faint sound above the rounding to 16 bits. This may be called from an interrupt. */
void aru_from_i2s(int16_t *samples, const int32_t *words, size_t count, size_t stride, int gain_bits);

/* The same, straight into the detector. */
void aru_push_i2s(aru_state *state, const int32_t *words, size_t count, size_t stride, int gain_bits);

#ifdef __cplusplus
}
#endif
#endif
