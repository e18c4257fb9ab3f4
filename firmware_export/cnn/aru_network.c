#include "aru_network.h"

#include <string.h>

#include "aru_math.h"

bool aru_predict(aru_network *network, const int8_t row[ARU_ROW_VALUES])
{
    /* A layer reads a little past its last patch, with weights of zero, so what lies there has no effect. */
    int16_t passing[ARU_PASSING_VALUES] ARU_WORD_ALIGNED;
    aru_add_input(network, passing, row);
    for (int index = 0; index < ARU_LAYERS; index++) {
        if (network->rows[index] < aru_layers[index].kernel_rows) return false;
        aru_run_layer(network, passing, index);
    }
    return true;
}

static float score_of(int16_t output) { return 1 / (1 + aru_exp((float)output * -ARU_LOGIT_PER_STEP)); }

static bool push_zeros(aru_network *network, aru_verdict *verdict)
{
    int8_t row[ARU_ROW_VALUES];
    memset(row, ARU_INPUT_ZERO_POINT, sizeof row);
    return aru_network_push(network, row, verdict);
}

void aru_network_start(aru_network *network)
{
    aru_verdict none; /* a margin is too short to complete one */
    for (int row = 0; row < ARU_MARGIN_FRAMES; row++) push_zeros(network, &none);
}

bool aru_network_push(aru_network *network, const int8_t row[ARU_ROW_VALUES], aru_verdict *verdict)
{
    if (!aru_predict(network, row)) return false;
    verdict->score = score_of(network->output[0]);
    verdict->speech_score = ARU_OUTPUTS > 1 ? score_of(network->output[1]) : 0;
    return true;
}

aru_verdict aru_network_finish(aru_network *network)
{
    aru_verdict verdict;
    while (!push_zeros(network, &verdict)) continue;
    return verdict;
}
