/* A frame's power spectrum, and the bands that all detectors share. */
#ifndef ARU_SPECTRUM_H
#define ARU_SPECTRUM_H

#include "aru_config.h"

#define ARU_BINS (ARU_FFT_SAMPLES / 2 + 1)
/* What one frame shares with the next. */
#define ARU_OVERLAP_SAMPLES (ARU_FRAME_SAMPLES - ARU_STEP_SAMPLES)

/* `power` may overlap `frame`. */
void aru_power_spectrum(const float frame[ARU_FRAME_SAMPLES], float power[ARU_BINS]);

/* Mean power per bin in each band; always above zero. */
void aru_band_power(const float power[ARU_BINS], float bands[ARU_BANDS]);

#endif
