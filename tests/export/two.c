/* Two exports in one program, each given I2S words and the same sound as 16-bit samples. */
#include <stdio.h>

#include "aru_i2s.h"
#include "aru_self_test.h"
#include "wren_aru_self_test.h"

#define COUNT 40001

static void add_score(void *context, const aru_event *event) { *(double *)context += event->score; }

int main(void)
{
    static aru_state one;
    static wren_aru_state other;
    static int32_t words[2 * COUNT];
    static int16_t samples[COUNT];
    double sums[2] = {0, 0};
    uint32_t noise = 1;
    for (int i = 0; i < COUNT; i++) {
        const int32_t level = (int32_t)((noise = noise * 69069 + 1) >> 16) - 32768, loud = level * (i / 4000 % 2 * 3 + 1) / 2;
        words[2 * i] = INT32_MAX;
        words[2 * i + 1] = loud * (1 << 14) + 255;
        samples[i] = (int16_t)(loud < INT16_MIN ? INT16_MIN : loud > INT16_MAX ? INT16_MAX : loud);
    }
    aru_init(&one, add_score, &sums[0]);
    aru_push(&one, samples, COUNT);
    aru_finish(&one);
    aru_init(&one, add_score, &sums[1]);
    aru_push_i2s(&one, words + 1, COUNT, 2, 2);
    aru_finish(&one);
    printf("%d %d %d\n", aru_self_test(&one, 32000, NULL, 0).scores_agree,
           wren_aru_self_test(&other, 32000, NULL, 0).scores_agree, sums[0] > 0 && sums[0] == sums[1]);
    return 0;
}
