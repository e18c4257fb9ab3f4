#include "aru_pairs.h"

void aru_move(int16_t *to, const int16_t *from, size_t count)
{
    const int16_t *end = from + count;
#if defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__)
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0)
        for (const int16_t *last = from + (count & ~7u); from != last;)
            __asm__ volatile("ldmia %1!, {r3-r6}\n stmia %0!, {r3-r6}"
                             : "+r"(to), "+r"(from)
                             :
                             : "r3", "r4", "r5", "r6", "memory");
    for (; end - from >= 2; to += 2, from += 2) {
        ((aru_unaligned_pair *)to)->pair = aru_pair_at(from);
        __asm__ volatile("" ::: "memory"); /* or the compiler makes this loop a call to memmove */
    }
#endif
    while (from != end) *to++ = *from++;
}
