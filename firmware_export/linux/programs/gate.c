/* aru-gate: keeps the flagged stretches of the audio on standard input, with speech muted. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "aru.h"
#include "gate_birds.h"
#include "gate_effort.h"
#include "gate_output.h"
#include "gate_speech.h"
#include "wav.h"

#define BLOCK_FRAMES 1024
#define RING_FRAMES ((ARU_PREROLL_SAMPLES / BLOCK_FRAMES + 2) * BLOCK_FRAMES)
/* A pipe this large lets the recorder carry on through a slow write. */
#define PIPE_BYTES (1 << 20)
/* Tags may follow a WAV's audio, but no more than this. */
#define MAX_TAG_BYTES 65536
#define NS_PER_S 1000000000

static const char USAGE[] =
    "Usage: arecord -t raw -f S16_LE -r %d | aru-gate --raw 1 --out DIR\n"
    "Keeps the flagged stretches of a 16-bit WAV on standard input.\n\n"
    "  --out DIR           where clips/, detections.csv and effort.csv go\n"
    "  --raw CHANNELS      the input has no header, and so many channels\n"
    "  --channel N         score only this channel, from 1; clips keep them all\n"
    "  --threshold X       flag scores from X up, in 0..1 (default %g)\n"
    "  --speech mute|keep  write silence over speech, or store it (default %s)\n";

typedef struct {
    const char *folder;
    unsigned raw_channels, channel;
    float threshold;
    bool mutes_speech;
} options;

typedef struct {
    wav_input input;
    gate_output output;
    bool mutes_speech;
    uint64_t heard_frames;
    int16_t ring[RING_FRAMES * WAV_MAX_CHANNELS];
} gate;

static volatile sig_atomic_t is_stopping;

/* Reading goes on until the pipe is empty, so that a stop loses nothing that was recorded. */
static void stop(int signal_number)
{
    (void)signal_number;
    is_stopping = 1;
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
}

static double option_number(const char *name, double lowest, double highest, bool is_whole)
{
    char *end;
    const double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= lowest && value <= highest) || (is_whole && value != (int)value))
        fail("--%s needs a %snumber from %g to %g.", name, is_whole ? "whole " : "", lowest, highest);
    return value;
}

static bool option_mutes(void)
{
    if (strcmp(optarg, "mute") && strcmp(optarg, "keep")) fail("--speech needs mute or keep.");
    const bool mutes = !strcmp(optarg, "mute");
    if (mutes && !ARU_HEARS_SPEECH) fail("This was exported with --speech keep. Export it again to mute speech.");
    return mutes;
}

static options parse_options(int count, char **words)
{
    static const struct option known[] = {
        {"out", required_argument, NULL, 'o'},     {"raw", required_argument, NULL, 'r'},
        {"channel", required_argument, NULL, 'c'}, {"threshold", required_argument, NULL, 't'},
        {"speech", required_argument, NULL, 's'},  {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    options chosen = {NULL, 0, 0, ARU_THRESHOLD, ARU_HEARS_SPEECH};
    for (int letter; (letter = getopt_long(count, words, "h", known, NULL)) != -1;) {
        switch (letter) {
        case 'o': chosen.folder = optarg; break;
        case 'r': chosen.raw_channels = (unsigned)option_number("raw", 1, WAV_MAX_CHANNELS, true); break;
        case 'c': chosen.channel = (unsigned)option_number("channel", 1, WAV_MAX_CHANNELS, true); break;
        case 't': chosen.threshold = (float)option_number("threshold", 0, 1, false); break;
        case 's': chosen.mutes_speech = option_mutes(); break;
        case 'h':
            printf(USAGE, ARU_SAMPLE_RATE_HZ, (double)ARU_THRESHOLD, ARU_HEARS_SPEECH ? "mute" : "keep");
            exit(EXIT_SUCCESS);
        default: exit(EXIT_FAILURE); /* getopt has said why */
        }
    }
    if (!chosen.folder || optind < count || isatty(STDIN_FILENO))
        fail("Pipe audio in and name a folder, as in `arecord ... | aru-gate --out DIR`. See --help.");
    return chosen;
}

/* Counted back from now, so that neither drift nor a clock that is set later builds up. */
static struct timespec time_of(const gate *self, uint64_t frame)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t ago_ns = (int64_t)(self->heard_frames - frame) * NS_PER_S / ARU_SAMPLE_RATE_HZ;
    const int64_t then_ns = (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec - ago_ns;
    const int64_t since_epoch_ns = then_ns > 0 ? then_ns : 0;
    return (struct timespec){.tv_sec = since_epoch_ns / NS_PER_S, .tv_nsec = since_epoch_ns % NS_PER_S};
}

static int16_t *in_ring(gate *self, uint64_t frame)
{
    return self->ring + frame % RING_FRAMES * self->input.channels;
}

static void on_event(void *context, const aru_event *event)
{
    gate *self = context;
    if (event->kind == ARU_SEGMENT_START) {
        const struct timespec time = time_of(self, event->start_sample);
        output_start_clip(&self->output, event->start_sample, self->input.is_endless ? &time : NULL);
    } else if (event->kind == ARU_KEEP && self->mutes_speech && speech_is_in(event)) {
        output_mute(&self->output, (size_t)(event->end_sample - event->start_sample));
    } else if (event->kind == ARU_KEEP) {
        const size_t count = (size_t)(event->end_sample - event->start_sample);
        const size_t until_wrap = RING_FRAMES - (size_t)(event->start_sample % RING_FRAMES);
        const size_t first = count < until_wrap ? count : until_wrap;
        output_write(&self->output, in_ring(self, event->start_sample), first);
        output_write(&self->output, self->ring, count - first);
    } else if (event->kind == ARU_SEGMENT_END) {
        output_end_clip(&self->output, event);
    }
}

static void take_channel(const int16_t *first, unsigned channels, size_t count, int16_t *mono)
{
    for (size_t i = 0; i < count; i++) mono[i] = first[i * channels];
}

/* Returns the error that ended the input, or 0. */
static int listen_to_input(gate *self)
{
    const unsigned channels = self->input.channels;
    size_t count, bytes_since_stop = 0;
    int error;
    do {
        int16_t *frames = in_ring(self, self->heard_frames), mono[BLOCK_FRAMES];
        count = wav_read(&self->input, frames, BLOCK_FRAMES);
        error = ferror(stdin) && !is_stopping ? errno : 0;
        for (unsigned each = 0; each < channels; each++) {
            take_channel(frames + each, channels, count, mono);
            speech_push(each, mono, count);
        }
        self->heard_frames += count;
        const struct timespec time = time_of(self, self->heard_frames - count);
        effort_push(frames, count, self->input.is_endless ? &time : NULL);
        for (unsigned each = 0; each < channels; each++) {
            take_channel(frames + each, channels, count, mono);
            birds_push(each, mono, count);
        }
        if (is_stopping) bytes_since_stop += count * channels * sizeof *frames;
    } while (count == BLOCK_FRAMES && bytes_since_stop < 2 * PIPE_BYTES);
    return error;
}

static void check_ending(const gate *self, int error)
{
    static char tags[MAX_TAG_BYTES];
    if (error) fail("Cannot read the input: %s. Check what feeds it.", strerror(error));
    if (is_stopping) return;
    if (!self->heard_frames) fail("The input held no audio. Check the program that feeds it.");
    if (fread(tags, sizeof tags, 1, stdin))
        fail("The input goes on past the length in its header, and the rest was not scored. Use --raw.");
}

int main(int count, char **words)
{
    static gate self;
    const options chosen = parse_options(count, words);
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
    const wav_input raw = {chosen.raw_channels, ARU_SAMPLE_RATE_HZ, true, 0};
    self.input = chosen.raw_channels ? raw : wav_open();
    if (self.input.rate_hz != ARU_SAMPLE_RATE_HZ)
        fail("The input is at %lu Hz, and this export takes %d Hz. Resample it, or export for its rate.",
             (unsigned long)self.input.rate_hz, ARU_SAMPLE_RATE_HZ);
    if (chosen.channel > self.input.channels)
        fail("The input has no channel %u. Choose one from 1 to %u.", chosen.channel, self.input.channels);
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    signal(SIGPIPE, SIG_IGN); /* a warning that nobody reads must not end the run */
    self.output = output_open(chosen.folder, self.input.channels, chosen.threshold);
    self.mutes_speech = chosen.mutes_speech;
    effort_start(self.input.channels, chosen.channel);

    if (self.mutes_speech) speech_start(self.input.channels, chosen.channel);
    birds_start(self.input.channels, chosen.channel, chosen.threshold, on_event, &self);
    const int error = listen_to_input(&self);
    speech_finish();
    birds_finish();
    effort_finish();
    check_ending(&self, error);
    return EXIT_SUCCESS;
}
