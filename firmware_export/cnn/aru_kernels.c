/* A layer holds only the rows that its kernel spans, and holds them so that each patch is contiguous.
 *
 * Two channels' int8 weights share an int16, as 256 a + b. Multiplying by it whole, and by its low byte,
 * gives both channels' sums for one unpacking instead of two. */
#include "aru_kernels.h"

#include "aru_math.h"
#include "aru_pairs.h"

/* A product is at most 257 x 127 x 255, so this many never overflow a sum. Most networks' weights allow far more. */
#define SHORT_RUN_VALUES 256
#define UNROLLED_VALUES 8

/* Adds to four channels' sums. `count` is a multiple of UNROLLED_VALUES, and the weights go pair by pair. */
ARU_INLINE void add_run(int32_t *sums, const int16_t *values, const int16_t *weights, int count)
{
    int32_t first_whole = 0, first_low = 0, second_whole = 0, second_low = 0;
    const int16_t *end = values + count;
    do {
#pragma GCC unroll 2
        for (int at = 0; at < UNROLLED_VALUES; at += 4) {
            aru_pair pairs[2], first, second;
            aru_load_two_pairs(values + at, &pairs[0], &pairs[1]);
#pragma GCC unroll 2
            for (int i = 0; i < 2; i++) {
                aru_load_two_pairs(weights + 2 * at + 4 * i, &first, &second);
                first_whole = aru_add_products(first_whole, pairs[i], first);
                first_low = aru_add_products(first_low, pairs[i], aru_signed_low_bytes(first));
                second_whole = aru_add_products(second_whole, pairs[i], second);
                second_low = aru_add_products(second_low, pairs[i], aru_signed_low_bytes(second));
            }
        }
        weights += 2 * UNROLLED_VALUES;
        values += UNROLLED_VALUES;
    } while (values != end);
    sums[0] += (first_whole - first_low) >> 8;
    sums[1] += first_low;
    sums[2] += (second_whole - second_low) >> 8;
    sums[3] += second_low;
}

ARU_INLINE int16_t limited(int32_t value, int lowest, int highest)
{
    value = value > lowest ? value : lowest;
    return (int16_t)(value < highest ? value : highest);
}

static void convolve(const aru_layer *layer, const int16_t *patch, int16_t *output)
{
    /* What this reads beyond the patch has weights of zero. */
    const int patch_values = layer->kernel_columns * layer->kernel_rows * layer->in_channels;
    const int count = (patch_values + UNROLLED_VALUES - 1) & -UNROLLED_VALUES;
    const int lowest = layer->lowest, highest = layer->highest;
    const int16_t *weights = layer->weights;
    const int32_t *biases = layer->biases;
    const float *scales = layer->scales;
    for (const int16_t *end = output + layer->out_channels; output != end; weights += 2 * count) {
        int32_t sums[ARU_CHANNEL_GROUP] = {biases[0], biases[1], biases[2], biases[3]};
        biases += ARU_CHANNEL_GROUP;
        int at = 0;
        if (ARU_NEEDS_SHORT_RUNS)
            for (; count - at > SHORT_RUN_VALUES; at += SHORT_RUN_VALUES)
                add_run(sums, patch + at, weights + 2 * at, SHORT_RUN_VALUES);
        add_run(sums, patch + at, weights + 2 * at, count - at);
        /* One rounding, of a float product, is what LiteRT's default kernels do for Python. */
#pragma GCC unroll 4
        for (int i = 0; i < ARU_CHANNEL_GROUP; i++)
            *output++ = limited(aru_round((float)sums[i] * *scales++), lowest, highest);
    }
}

static void take_maximum(const aru_layer *layer, const int16_t *patch, int16_t *output)
{
    const int channels = layer->in_channels, count = layer->kernel_columns * layer->kernel_rows * channels;
    const int lowest = layer->lowest, highest = layer->highest;
    for (int channel = 0; channel < channels; channel++) {
        int most = lowest;
        for (int at = channel; at < count; at += channels) most = patch[at] > most ? patch[at] : most;
        output[channel] = (int16_t)(most < highest ? most : highest);
    }
}

static int column_values(const aru_layer *layer) { return layer->kernel_rows * layer->in_channels; }

static int16_t *lines_of(aru_network *network, int16_t *passing, const aru_layer *layer)
{
    return (layer->kernel_rows > 1 ? network->lines : passing) + layer->lines_at;
}

/* Where the first column of a layer's next row goes. */
static int16_t *add_row(aru_network *network, int16_t *passing, int index)
{
    const aru_layer *layer = &aru_layers[index];
    return lines_of(network, passing, layer) + network->rows[index]++ * layer->in_channels;
}

void aru_run_layer(aru_network *network, int16_t *passing, int index)
{
    const aru_layer *layer = &aru_layers[index];
    const int is_last = index == ARU_LAYERS - 1;
    int16_t *lines = lines_of(network, passing, layer);
    int16_t *output = is_last ? network->output : add_row(network, passing, index + 1);
    const int output_stride = is_last ? 0 : column_values(layer + 1);
    for (int column = 0; column < layer->out_columns; column++) {
        const int16_t *patch = lines + column * layer->column_stride * column_values(layer);
        (layer->weights ? convolve : take_maximum)(layer, patch, output + column * output_stride);
    }
    network->rows[index] -= layer->row_stride;
    if (network->rows[index] == 0) return;
    /* One move drops the oldest rows of every column. What slides in from the next column is soon overwritten. */
    const int dropped = layer->row_stride * layer->in_channels;
    const int kept = layer->in_columns * column_values(layer) - dropped;
    aru_move(lines, lines + dropped, (size_t)kept);
}

void aru_add_input(aru_network *network, int16_t *passing, const int8_t row[ARU_ROW_VALUES])
{
    int16_t *input = add_row(network, passing, 0);
    const int stride = column_values(&aru_layers[0]);
    for (int column = 0; column < ARU_INPUT_COLUMNS; column++)
        for (int channel = 0; channel < ARU_INPUT_CHANNELS; channel++)
            input[column * stride + channel] = (int16_t)(*row++ - ARU_INPUT_ZERO_POINT);
}
