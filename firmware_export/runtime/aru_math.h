/* Small single-precision helpers, inline where libm's would be calls. */
#ifndef ARU_MATH_H
#define ARU_MATH_H

#include <math.h>
#include <stdint.h>

#include "aru_compiler.h"

typedef struct {
    float re, im;
} aru_complex;

typedef union {
    float value;
    uint32_t bits;
} aru_float_bits;

ARU_INLINE float aru_max(float a, float b) { return a > b ? a : b; }
ARU_INLINE float aru_min(float a, float b) { return a < b ? a : b; }
ARU_INLINE float aru_square(float x) { return x * x; }
ARU_INLINE float aru_norm(aru_complex z) { return z.re * z.re + z.im * z.im; }

#ifdef __GNUC__
/* These stay instructions under -fno-builtin. */
ARU_INLINE float aru_abs(float x) { return __builtin_fabsf(x); }
ARU_INLINE float aru_sqrt(float x) { return __builtin_sqrtf(x); }
#else
ARU_INLINE float aru_abs(float x) { return fabsf(x); }
ARU_INLINE float aru_sqrt(float x) { return sqrtf(x); }
#endif

/* To the nearest whole number, and halves to the even one. */
ARU_INLINE int32_t aru_round(float x)
{
#if defined(__arm__) && defined(__ARM_FP) && defined(__GNUC__)
    /* The compiler would call lrintf, though the processor has the instruction. */
    int32_t whole;
    __asm__("vcvtr.s32.f32 %0, %1" : "=t"(whole) : "t"(x));
    return whole;
#else
    return (int32_t)lrintf(x);
#endif
}

/* `count` must be at least 1. */
ARU_INLINE float aru_sum(const float *values, int count)
{
    const float *end = values + count;
    float sum = *values++;
    while (values != end) sum += *values++;
    return sum;
}

/* x must be positive and normal. The logarithm is its exponent's, plus the series of 2 atanh for its mantissa. */
ARU_INLINE float aru_log(float x)
{
    const uint32_t root_half_bits = 0x3F3504F3, one_bits = 0x3F800000;
    const uint32_t bits = (aru_float_bits){.value = x}.bits + (one_bits - root_half_bits);
    const int exponent = (int)(bits >> 23) - 127;
    x = (aru_float_bits){.bits = (bits & 0x7FFFFF) + root_half_bits}.value;
    const float t = (x - 1) / (x + 1), t2 = t * t;
    return (float)exponent * 0.69314718f + t * (2 + t2 * (2.0f / 3 + t2 * (2.0f / 5 + t2 * (2.0f / 7))));
}

/* A power of two, times the series for what remains. It saturates near the ends of a float's range. */
ARU_INLINE float aru_exp(float x)
{
    x = aru_min(aru_max(x, -87), 87);
    const int biased_exponent = (int)(x * 1.44269504f + 127.5f);
    const float power = (aru_float_bits){.bits = (uint32_t)biased_exponent << 23}.value;
    const float r = x - (float)(biased_exponent - 127) * 0.69314718f;
    return power * (1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120))))));
}

#endif
