/* Feeds the network rows of its int8 input, and prints each window's int8 outputs. */
#include <stdio.h>

#include "aru_network.h"

int main(void)
{
    static aru_network network;
    int8_t row[ARU_ROW_VALUES];
    while (fread(row, sizeof row, 1, stdin))
        if (aru_predict(&network, row))
            for (int i = 0; i < ARU_OUTPUTS; i++) printf("%d\n", network.output[i] + ARU_OUTPUT_ZERO_POINT);
    return 0;
}
