/* Whether this build scores as the export did, and whether this board is quick enough for it.
 * It costs no flash unless it is called, as long as the linker drops what is unused (--gc-sections). */
#ifndef ARU_SELF_TEST_H
#define ARU_SELF_TEST_H

#include "aru.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The rest of the time is for the card, and for catching up after it has stalled. */
#define ARU_MAX_CORE_SHARE 0.5f

typedef struct {
    bool scores_agree; /* false too for a rate that the library does not take */
    bool keeps_up;     /* whether `core_share` is at most ARU_MAX_CORE_SHARE; false if it was not measured */
    float difference;  /* from the scores at export, as the mean gap in log odds */
    float core_share;  /* of the processor's time that the detector needs; 0 if it was not measured */
} aru_test_result;

/* Scores ARU_TEST_S seconds of a synthetic signal. It uses `scratch`, so start your own stream afterwards.
 *
 * `read_clock` gives a rising count of `clock_hz` ticks a second, such as the processor's cycles, and may
 * wrap. With NULL, only the scores are tested. */
aru_test_result aru_self_test(aru_state *scratch, uint32_t rate_hz, uint32_t (*read_clock)(void),
                              uint32_t clock_hz);

#ifdef __cplusplus
}
#endif
#endif
