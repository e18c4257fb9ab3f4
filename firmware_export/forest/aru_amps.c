#include "aru_amps.h"

#include <string.h>

#include "aru_modulation.h"
#include "aru_pitch.h"
#include "aru_series.h"

#define GATE_STEPS (ARU_WINDOW_FRAMES / ARU_GATE_STEP_FRAMES)

static void measure_shape(const aru_reduced_spectrum *reduced, aru_amps_frame *frame)
{
    float below[ARU_MAX_KEPT_BINS], total = 0, weighted_bins = 0;
    for (int i = 0; i < reduced->count; i++) {
        const float magnitude = aru_sqrt(reduced->power[i]);
        weighted_bins += magnitude * (float)reduced->bins[i];
        below[i] = total += magnitude;
    }
    int rolloff = reduced->count - 1;
    while (rolloff > 0 && below[rolloff - 1] >= ARU_ROLLOFF_SHARE * total) rolloff--;
    frame->centroid_hz = weighted_bins * ARU_BIN_HZ / (total + 1e-30f);
    frame->rolloff_hz = total > 0 ? (float)reduced->bins[rolloff] * ARU_BIN_HZ : 0;
}

/* The wide bands overlap, so the spectrum is summed once, in the stretches between their edges. */
static void measure_levels(const float *power, aru_amps_frame *frame)
{
    float stretches[ARU_STRETCHES];
    for (int i = 0; i < ARU_STRETCHES; i++) {
        const int first = aru_stretch_edge_bins[i];
        stretches[i] = aru_sum(power + first, aru_stretch_edge_bins[i + 1] - first);
    }
    frame->total_power = aru_sum(stretches, ARU_STRETCHES);
    frame->in_band_power = aru_sum(stretches + ARU_IN_BAND_FIRST_STRETCH, ARU_IN_BAND_STRETCHES);
    for (int i = 0; i < ARU_ENVELOPES; i++)
        frame->envelopes[i] =
            aru_sqrt(aru_sum(stretches + aru_envelope_first_stretches[i], aru_envelope_stretches[i]));
}

void aru_amps_measure(aru_noise_reducer *reducer, const float power[ARU_BINS], aru_amps_frame *frame)
{
    aru_reduced_spectrum reduced;
    aru_reduce_noise(reducer, power, &reduced);
    frame->pitch_hz = aru_pitch_hz(&reduced);
    measure_shape(&reduced, frame);
    measure_levels(power, frame);
}

static int nearest_step(int step) { return step < 0 ? 0 : step < GATE_STEPS ? step : GATE_STEPS - 1; }

/* The activity gate: in-band share over two steps, then a median of five. */
static void find_active_steps(const aru_amps_frame *frames, bool active[GATE_STEPS])
{
    float margins[GATE_STEPS] = {0};
    for (int i = 0; i < ARU_WINDOW_FRAMES; i++)
        margins[i / ARU_GATE_STEP_FRAMES] += frames[i].in_band_power - ARU_GATE_SHARE * frames[i].total_power;
    for (int step = 0; step < GATE_STEPS; step++) {
        int passed = 0;
        for (int offset = -2; offset <= 2; offset++) {
            const int other = nearest_step(step + offset);
            passed += margins[other] + margins[nearest_step(other + 1)] > 0;
        }
        active[step] = passed >= 3;
    }
}

static aru_modulation deepest_modulation(const aru_amps_frame *frames)
{
    float loudest_power = 0;
    for (int i = 0; i < ARU_WINDOW_FRAMES; i++)
        loudest_power = aru_max(loudest_power, frames[i].in_band_power);
    const float gain = 1 / aru_sqrt(2 * loudest_power + ARU_SILENT_POWER);

    aru_modulation deepest = {0, 0, 0};
    for (int band = 0; band < ARU_ENVELOPES; band++) {
        float envelope[ARU_WINDOW_FRAMES];
        /* An offset changes no rhythm, and without one a steady envelope has no rounding noise. */
        for (int i = 0; i < ARU_WINDOW_FRAMES; i++)
            envelope[i] = (frames[i].envelopes[band] - frames[0].envelopes[band]) * gain;
        const aru_modulation modulation = aru_modulation_of(envelope);
        if (modulation.depth > deepest.depth) deepest = modulation;
    }
    return deepest;
}

void aru_amps_features(const aru_amps_frame frames[ARU_WINDOW_FRAMES], float features[ARU_AMPS_FEATURES])
{
    bool active[GATE_STEPS];
    float pitches_hz[ARU_WINDOW_FRAMES], centroids_hz[ARU_WINDOW_FRAMES], rolloffs_hz[ARU_WINDOW_FRAMES];
    int pitched_count = 0, active_count = 0;
    find_active_steps(frames, active);
    for (int i = 0; i < ARU_WINDOW_FRAMES; i++) {
        if (!active[i / ARU_GATE_STEP_FRAMES]) continue;
        if (frames[i].pitch_hz > 0) pitches_hz[pitched_count++] = frames[i].pitch_hz;
        centroids_hz[active_count] = frames[i].centroid_hz;
        rolloffs_hz[active_count++] = frames[i].rolloff_hz;
    }
    const aru_modulation modulation = deepest_modulation(frames);
    const aru_moments pitch = aru_moments_of(pitches_hz, pitched_count);
    const aru_moments centroid = aru_moments_of(centroids_hz, active_count);
    const aru_moments rolloff = aru_moments_of(rolloffs_hz, active_count);
    const float values[ARU_AMPS_FEATURES] = {
        modulation.hz, modulation.prominence, modulation.depth,
        pitch.mean, pitch.variance, pitch.skewness, pitch.kurtosis,
        centroid.mean, centroid.variance, rolloff.mean, rolloff.variance,
    };
    memcpy(features, values, sizeof values);
}
