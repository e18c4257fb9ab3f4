/* Prints the contrast front end's row for each frame of band powers, and fails if anything underflowed. */
#include <fenv.h>
#include <stdio.h>

#include "aru_front_end.h"

int main(void)
{
    static aru_front_end contrast;
    float bands[ARU_BANDS];
    int8_t row[2 * ARU_BANDS];
    while (fread(bands, sizeof bands, 1, stdin)) {
        aru_front_end_push(&contrast, bands, row);
        for (size_t i = 0; i < sizeof row; i++) printf("%d%c", row[i], i + 1 < sizeof row ? ',' : '\n');
    }
    return fetestexcept(FE_UNDERFLOW) != 0;
}
