/* The real samples are transformed as half as many complex points, in four passes, then untangled. */
#include "aru_spectrum.h"

#include "aru_math.h"

#if ARU_FFT_SAMPLES != 256 && ARU_FFT_SAMPLES != 512
#error "The passes are laid out for 256 or 512 samples."
#endif
#define POINTS (ARU_FFT_SAMPLES / 2)

ARU_INLINE aru_complex times(aru_complex a, aru_complex b)
{
    return (aru_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* exp(-2 pi i k / ARU_FFT_SAMPLES) */
ARU_INLINE aru_complex twiddle(int k)
{
    return (aru_complex){aru_twiddles[2 * k], aru_twiddles[2 * k + 1]};
}

ARU_INLINE void butterfly(aru_complex *out, int stride, aru_complex a, aru_complex b, aru_complex c,
                             aru_complex d)
{
    const aru_complex even_sum = {a.re + c.re, a.im + c.im}, even_gap = {a.re - c.re, a.im - c.im};
    const aru_complex odd_sum = {b.re + d.re, b.im + d.im}, odd_gap = {b.re - d.re, b.im - d.im};
    out[0] = (aru_complex){even_sum.re + odd_sum.re, even_sum.im + odd_sum.im};
    out[stride] = (aru_complex){even_gap.re + odd_gap.im, even_gap.im - odd_gap.re};
    out[2 * stride] = (aru_complex){even_sum.re - odd_sum.re, even_sum.im - odd_sum.im};
    out[3 * stride] = (aru_complex){even_gap.re - odd_gap.im, even_gap.im + odd_gap.re};
}

/* The taper is symmetric, so its table ends halfway through the transform. */
ARU_INLINE float half_taper(int at) { return aru_half_taper[at < POINTS ? at : ARU_FRAME_SAMPLES - at]; }

ARU_INLINE aru_complex tapered(const float *frame, int point)
{
    const int at = 2 * point;
    if (at >= ARU_FRAME_SAMPLES) return (aru_complex){0, 0};
    float first = frame[at], second = frame[at + 1];
    if (ARU_PRE_EMPHASIS > 0) {
        second -= ARU_PRE_EMPHASIS * first;
        /* The taper starts at zero, so the sample before the frame is not needed. */
        if (at > 0) first -= ARU_PRE_EMPHASIS * frame[at - 1];
    }
    return (aru_complex){first * half_taper(at), second * half_taper(at + 1)};
}

/* Also tapers, pads, and puts the points in the digit-reversed order that later passes need. */
static void first_pass(const float *frame, aru_complex *points)
{
    for (int n = 0; n < POINTS / 4; n++)
        butterfly(points + aru_reversed_digits[n], 1, tapered(frame, n), tapered(frame, n + POINTS / 4),
                  tapered(frame, n + POINTS / 2), tapered(frame, n + 3 * POINTS / 4));
}

/* Joins transforms of `size` points in fours. */
ARU_INLINE void pass(aru_complex *points, int size)
{
    for (int k = 0; k < size; k++) {
        const int turn = k * (POINTS / 2 / size);
        const aru_complex once = twiddle(turn), twice = twiddle(2 * turn), thrice = twiddle(3 * turn);
        for (int group = 0; group < POINTS; group += 4 * size) {
            aru_complex *at = points + group + k;
            butterfly(at, size, at[0], times(at[size], once), times(at[2 * size], twice),
                      times(at[3 * size], thrice));
        }
    }
}

ARU_INLINE void join_halves(aru_complex *points)
{
    for (int k = 0; k < POINTS / 2; k++) {
        const aru_complex even = points[k], odd = times(points[k + POINTS / 2], twiddle(2 * k));
        points[k] = (aru_complex){even.re + odd.re, even.im + odd.im};
        points[k + POINTS / 2] = (aru_complex){even.re - odd.re, even.im - odd.im};
    }
}

void aru_power_spectrum(const float frame[ARU_FRAME_SAMPLES], float power[ARU_BINS])
{
    aru_complex points[POINTS + 1];
    first_pass(frame, points);
    pass(points, 4);
    pass(points, 16);
    if (POINTS == 256)
        pass(points, 64);
    else
        join_halves(points);
    points[POINTS] = points[0];
    /* Untangling doubles the amplitude, which the halved taper has made up for. */
    for (int k = 0; k <= POINTS / 2; k++) {
        const aru_complex low = points[k], high = points[POINTS - k];
        const aru_complex even = {low.re + high.re, low.im - high.im};
        const aru_complex odd = times((aru_complex){low.im + high.im, high.re - low.re}, twiddle(k));
        power[k] = aru_norm((aru_complex){even.re + odd.re, even.im + odd.im});
        power[POINTS - k] = aru_norm((aru_complex){even.re - odd.re, even.im - odd.im});
    }
}

void aru_band_power(const float power[ARU_BINS], float bands[ARU_BANDS])
{
    float total = 0;
    for (int band = 0; band < ARU_BANDS; band++) {
        const int first = aru_band_edge_bins[band], bins = aru_band_edge_bins[band + 1] - first;
        bands[band] = aru_sum(power + first, bins) / (float)bins;
        total += bands[band];
    }
    const float floor_power = total * (ARU_LEAKAGE_SHARE / ARU_BANDS) + ARU_SILENT_POWER;
    for (int band = 0; band < ARU_BANDS; band++) bands[band] += floor_power;
}
