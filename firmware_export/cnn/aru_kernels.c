/* A layer holds only the rows that its kernel spans, and holds them so that each patch is contiguous.
 *
 * Two channels' int8 weights share an int16, as 256 a + b. Multiplying by it whole, and by its low byte,
 * gives both channels' sums for one unpacking instead of two. */
#include "aru_kernels.h"

#include "aru_pairs.h"

/* No sum of 257 x 127 x 255 for so many values overflows. */
#define MAX_RUN_VALUES 256

/* Rounds twice, as TFLite's reference kernels do: halves up, then halves away from zero. */
static inline int16_t requantise(int32_t sum, const int32_t *scaling, int lowest, int highest)
{
    int32_t value = sum + scaling[0], shift = scaling[2];
    if (value <= 0 && lowest == 0) return 0; /* a ReLU would discard it */
    if (shift < 0) {
        value *= (int32_t)1 << -shift;
        shift = 0;
    }
    value = (int32_t)(((int64_t)value * scaling[1] + (1 << 30)) >> 31);
    const uint32_t mask = ((uint32_t)1 << shift) - 1;
    value = (value >> shift) + (((uint32_t)value & mask) > (mask >> 1) + (value < 0));
    return (int16_t)(value < lowest ? lowest : value > highest ? highest : value);
}

/* Adds to four channels' sums. `count` is a multiple of 4, and the weights go pair by pair. */
static inline void add_run(int32_t *sums, const int16_t *values, const int16_t *weights, int count)
{
    int32_t first_whole = 0, first_low = 0, second_whole = 0, second_low = 0;
    const int16_t *end = values + count;
    do {
#pragma GCC unroll 2
        for (int at = 0; at < 4; at += 2) {
            const aru_pair pair = aru_pair_at(values + at);
            const aru_pair first = aru_pair_at(weights + 2 * at), second = aru_pair_at(weights + 2 * at + 2);
            first_whole = aru_add_products(first_whole, pair, first);
            first_low = aru_add_products(first_low, pair, aru_signed_low_bytes(first));
            second_whole = aru_add_products(second_whole, pair, second);
            second_low = aru_add_products(second_low, pair, aru_signed_low_bytes(second));
        }
        weights += 8;
        values += 4;
    } while (values != end);
    sums[0] += (first_whole - first_low) >> 8;
    sums[1] += first_low;
    sums[2] += (second_whole - second_low) >> 8;
    sums[3] += second_low;
}

static void convolve(const aru_layer *layer, const int16_t *patch, int16_t *output)
{
    /* What this reads beyond the patch has weights of zero. */
    const int count = (layer->kernel_columns * layer->kernel_rows * layer->in_channels + 3) & ~3;
    const int16_t *weights = layer->weights;
    const int32_t *scaling = layer->scaling;
    for (const int16_t *end = output + layer->out_channels; output != end; weights += 2 * count) {
        int32_t sums[ARU_CHANNEL_GROUP] = {0};
        for (int at = 0; at < count; at += MAX_RUN_VALUES) {
            const int run = count - at < MAX_RUN_VALUES ? count - at : MAX_RUN_VALUES;
            add_run(sums, patch + at, weights + 2 * at, run);
        }
#pragma GCC unroll 4
        for (int i = 0; i < ARU_CHANNEL_GROUP; i++, scaling += 3)
            *output++ = requantise(sums[i], scaling, layer->lowest, layer->highest);
    }
}

static void take_maximum(const aru_layer *layer, const int16_t *patch, int16_t *output)
{
    const int channels = layer->in_channels, count = layer->kernel_columns * layer->kernel_rows * channels;
    for (int channel = 0; channel < channels; channel++) {
        int most = layer->lowest;
        for (int at = channel; at < count; at += channels) most = patch[at] > most ? patch[at] : most;
        output[channel] = (int16_t)(most < layer->highest ? most : layer->highest);
    }
}

static int column_values(const aru_layer *layer) { return layer->kernel_rows * layer->in_channels; }

/* Where the first column of a layer's next row goes. */
static int16_t *add_row(aru_network *network, int index)
{
    const aru_layer *layer = &aru_layers[index];
    return network->lines + layer->lines_at + network->rows[index]++ * layer->in_channels;
}

static void run_layer(aru_network *network, int index)
{
    const aru_layer *layer = &aru_layers[index];
    const int is_last = index == ARU_LAYERS - 1;
    int16_t *lines = network->lines + layer->lines_at;
    int16_t *output = is_last ? network->output : add_row(network, index + 1);
    const int output_stride = is_last ? 0 : column_values(layer + 1);
    for (int column = 0; column < layer->out_columns; column++) {
        const int16_t *patch = lines + column * layer->column_stride * column_values(layer);
        (layer->weights ? convolve : take_maximum)(layer, patch, output + column * output_stride);
    }
    /* One move ages every column. What slides in from the next column is overwritten by the coming rows. */
    const int dropped = layer->row_stride * layer->in_channels;
    const int kept = layer->in_columns * column_values(layer) - dropped;
    memmove(lines, lines + dropped, (size_t)kept * sizeof *lines);
    network->rows[index] -= layer->row_stride;
}

bool aru_predict(aru_network *network, const int8_t row[ARU_ROW_VALUES])
{
    int16_t *input = add_row(network, 0);
    const int stride = column_values(&aru_layers[0]);
    for (int column = 0; column < ARU_INPUT_COLUMNS; column++)
        for (int channel = 0; channel < ARU_INPUT_CHANNELS; channel++)
            input[column * stride + channel] = (int16_t)(*row++ - ARU_INPUT_ZERO_POINT);
    for (int index = 0; index < ARU_LAYERS; index++) {
        if (network->rows[index] < aru_layers[index].kernel_rows) return false;
        run_layer(network, index);
    }
    return true;
}
