/* Two int16 values in a word, which the Cortex-M4 multiplies and adds in one instruction.
 *
 * Nothing here calls memcpy, which is a real call under -fno-builtin, and moves single bytes in small C
 * libraries. */
#ifndef ARU_PAIRS_H
#define ARU_PAIRS_H

#include <stddef.h>
#include <stdint.h>

#include "aru_compiler.h"

#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__)

typedef int32_t __attribute__((may_alias)) aru_pair;
typedef struct __attribute__((packed, may_alias, aligned(2))) {
    int32_t pair;
} aru_unaligned_pair;

ARU_INLINE aru_pair aru_pair_at(const int16_t *values) { return ((const aru_unaligned_pair *)values)->pair; }

/* `values` must be word-aligned. */
ARU_INLINE void aru_load_two_pairs(const int16_t *values, aru_pair *first, aru_pair *second)
{
    typedef const struct __attribute__((may_alias)) { int32_t words[2]; } two_words;
    /* "o" allows a register and an offset. "m" would also allow two registers, which ldrd cannot take. */
    __asm__ volatile("ldrd %0, %1, %2" : "=r"(*first), "=r"(*second) : "o"(*(two_words *)(const void *)values));
}

ARU_INLINE int32_t aru_add_products(int32_t sum, aru_pair a, aru_pair b)
{
    /* Volatile keeps the order: the compiler would otherwise hoist loads until registers run out. */
    __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

ARU_INLINE aru_pair aru_signed_low_bytes(aru_pair pair)
{
    __asm__ volatile("sxtb16 %0, %1" : "=r"(pair) : "r"(pair));
    return pair;
}

#else

typedef struct {
    int16_t first, second;
} aru_pair;

ARU_INLINE aru_pair aru_pair_at(const int16_t *values) { return (aru_pair){values[0], values[1]}; }

ARU_INLINE void aru_load_two_pairs(const int16_t *values, aru_pair *first, aru_pair *second)
{
    *first = aru_pair_at(values);
    *second = aru_pair_at(values + 2);
}

ARU_INLINE int32_t aru_add_products(int32_t sum, aru_pair a, aru_pair b)
{
    return sum + a.first * b.first + a.second * b.second;
}

ARU_INLINE aru_pair aru_signed_low_bytes(aru_pair pair)
{
    return (aru_pair){(int8_t)pair.first, (int8_t)pair.second};
}

#endif

/* Copies in rising order, so the two may overlap if `to` comes first. */
void aru_move(int16_t *to, const int16_t *from, size_t count);

#endif
