/* Measures of a value that has been followed over one window's frames. */
#ifndef ARU_SERIES_H
#define ARU_SERIES_H

#include "aru_config.h"
#include "aru_math.h"

typedef struct {
    float mean, variance, skewness, kurtosis;
} aru_moments;

/* Skewness and kurtosis are 0 if the variance is under 1. With no values, all four moments are 0. */
aru_moments aru_moments_of(const float *values, int count);

/* The value that sorting would put at `rank`. Reorders `values`. */
float aru_select(float *values, int count, int rank);

/* One term of the Fourier transform over a second. Its phase holds only for a whole window of values. */
aru_complex aru_rhythm(const float *values, int count, int hz);

/* exp(2 pi i frames / ARU_WINDOW_FRAMES), for less than a window of frames. */
ARU_INLINE aru_complex aru_turn(int frames)
{
    return (aru_complex){aru_window_turns[2 * frames], aru_window_turns[2 * frames + 1]};
}

#endif
