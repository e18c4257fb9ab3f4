/* The int8 network, run a row of time at a time, so that overlapping windows share all their work. */
#ifndef ARU_KERNELS_H
#define ARU_KERNELS_H

#include <stdbool.h>

#include "aru_config.h"

/* Output channels are computed in groups of this size, and padded to a multiple of it. */
#define ARU_CHANNEL_GROUP 4
#define ARU_ROW_VALUES (ARU_INPUT_COLUMNS * ARU_INPUT_CHANNELS)

/* Rows are time, and columns frequency. Every value is held less its zero point. */
typedef struct {
    const int16_t *weights; /* NULL for a maximum */
    const int32_t *biases;
    const float *scales; /* from each channel's sum to its output */
    int lines_at;        /* where its input lies among the lines, by column, then row, then channel */
    int16_t in_columns, in_channels, out_columns, out_channels;
    int16_t kernel_rows, kernel_columns, row_stride, column_stride;
    int16_t lowest, highest;
} aru_layer;

extern const aru_layer aru_layers[ARU_LAYERS];

/* All zeros at the start of a stream. */
typedef struct {
    /* Of the layers that span several rows. Every patch begins on a word. */
    int16_t lines[ARU_HELD_VALUES] ARU_WORD_ALIGNED;
    int16_t rows[ARU_LAYERS];
    int16_t output[ARU_CHANNEL_GROUP];
} aru_network;

/* `passing` has ARU_PASSING_VALUES, for the lines of the other layers, which keep nothing from one row to the
 * next. */
void aru_add_input(aru_network *network, int16_t *passing, const int8_t row[ARU_ROW_VALUES]);

/* Needs all the rows that the layer spans. It gives a row to the next layer, or the `output`. */
void aru_run_layer(aru_network *network, int16_t *passing, int index);

#endif
