#include "aru_series.h"

aru_moments aru_moments_of(const float *values, int count)
{
    aru_moments moments = {0, 0, 0, 0};
    if (count == 0) return moments;
    float squares = 0, cubes = 0, fourths = 0;
    moments.mean = aru_sum(values, count) / (float)count;
    for (int i = 0; i < count; i++) {
        const float deviation = values[i] - moments.mean, square = deviation * deviation;
        squares += square;
        cubes += square * deviation;
        fourths += square * square;
    }
    moments.variance = squares / (float)count;
    if (moments.variance >= 1) {
        moments.skewness = cubes / (squares * aru_sqrt(moments.variance));
        moments.kurtosis = fourths / (squares * moments.variance);
    }
    return moments;
}

/* Hoare's selection: partition, then go on with only the side that holds the rank. */
float aru_select(float *values, int count, int rank)
{
    float *low = values, *high = values + count - 1, *const wanted = values + rank;
    while (low < high) {
        const float pivot = low[(high - low) / 2];
        float *up = low, *down = high;
        for (;; up++, down--) {
            while (*up < pivot) up++;
            while (*down > pivot) down--;
            if (up >= down) break;
            const float swapped = *up;
            *up = *down;
            *down = swapped;
        }
        if (wanted <= down)
            high = down;
        else
            low = down + 1;
    }
    return *wanted;
}

/* Goertzel's recurrence. */
aru_complex aru_rhythm(const float *values, int count, int hz)
{
    const aru_complex turn = aru_turn(hz);
    float last = 0, before = 0;
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        const float next = values[i] - before + 2 * turn.re * last;
        before = last;
        last = next;
    }
    return (aru_complex){turn.re * last - before, turn.im * last};
}
