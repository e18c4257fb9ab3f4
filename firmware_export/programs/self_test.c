/* Runs the self-test at each of the library's rates. On a board, do the same before you start recording. */
#include <stdio.h>
#include <stdlib.h>

#include "aru_self_test.h"
#include "clock.h"

int main(void)
{
    static aru_state scratch;
    bool has_passed = true;
    const uint32_t clock_hz = clock_start();
    for (int i = 0; i < ARU_RATES; i++) {
        const aru_test_result result = aru_self_test(&scratch, aru_filters[i].rate_hz, clock_read, clock_hz);
        printf("%lu Hz: the scores %s (%.3f), and it %s (%.1f%% of the processor).\n",
               (unsigned long)aru_filters[i].rate_hz, result.scores_agree ? "agree" : "DIFFER",
               (double)result.difference, result.keeps_up ? "keeps up" : "is TOO SLOW",
               100 * (double)result.core_share);
        has_passed &= result.scores_agree && result.keeps_up;
    }
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
