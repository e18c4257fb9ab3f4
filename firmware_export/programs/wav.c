#include "wav.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aru_config.h"

#define PCM 1
#define EXTENSIBLE 0xFFFE
#define FORMAT_BYTES 26

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("aru: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

static uint32_t number(const uint8_t *bytes, int count)
{
    uint32_t value = 0;
    while (count--) value = value << 8 | bytes[count];
    return value;
}

static uint8_t header_byte(void)
{
    const int byte = getchar();
    if (byte == EOF) fail("The input ends before any audio. Check the file, or the program that feeds it.");
    return (uint8_t)byte;
}

/* Reads `count` bytes, and stores as many as there is room for. */
static void read_header(uint8_t *bytes, size_t room, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t byte = header_byte();
        if (i < room) bytes[i] = byte;
    }
}

static unsigned checked_channels(const uint8_t format[FORMAT_BYTES])
{
    const uint32_t tag = number(format + (number(format, 2) == EXTENSIBLE ? 24 : 0), 2);
    const unsigned long channels = number(format + 2, 2);
    if (tag != PCM || number(format + 14, 2) != 16)
        fail("The input is not 16-bit PCM. Record with `-f S16_LE`, or convert with `sox IN -b 16 OUT.wav`.");
    if (channels < 1 || channels > WAV_MAX_CHANNELS)
        fail("The input has %lu channels. Give from 1 to %d.", channels, WAV_MAX_CHANNELS);
    return (unsigned)channels;
}

/* Programs that cannot know the size write 0, or about 2 GiB (arecord, SoX) or 4 GiB (FFmpeg). */
static bool is_placeholder(uint32_t bytes)
{
    return bytes == 0 || (bytes >= 0x7FFF0000 && bytes <= 0x80000000) || bytes >= 0xFFFF0000;
}

wav_input wav_open(void)
{
    uint8_t head[12], format[FORMAT_BYTES] = {0};
    read_header(head, sizeof head, 12);
    if (memcmp(head, "RIFF", 4) || memcmp(head + 8, "WAVE", 4))
        fail("The input is not a WAV. Convert it with `sox IN -b 16 OUT.wav`.");
    for (;;) {
        read_header(head, sizeof head, 8);
        const uint32_t bytes = number(head + 4, 4);
        if (!memcmp(head, "data", 4)) {
            const unsigned channels = checked_channels(format);
            const uint32_t rate_hz = number(format + 4, 4);
            return (wav_input){channels, rate_hz, is_placeholder(bytes), bytes / (2 * channels)};
        }
        read_header(format, memcmp(head, "fmt ", 4) ? 0 : sizeof format, bytes);
        if (bytes % 2) header_byte();
    }
}

void wav_refuse_rate(const wav_input *input)
{
    fail("The input is at %lu Hz, and the detector takes " ARU_RATES_TEXT " Hz. Resample it.",
         (unsigned long)input->rate_hz);
}

size_t wav_read(wav_input *input, int16_t *frames, size_t count)
{
    if (!input->is_endless && count > input->frames_left) count = input->frames_left;
    count = fread(frames, input->channels * sizeof *frames, count, stdin);
    if (!input->is_endless) input->frames_left -= (uint32_t)count;
    return count;
}

size_t wav_read_mono(wav_input *input, int16_t *samples, size_t count)
{
    if (input->channels == 1) return wav_read(input, samples, count);
    int16_t frame[WAV_MAX_CHANNELS];
    size_t done = 0;
    while (done < count && wav_read(input, frame, 1)) samples[done++] = frame[0];
    return done;
}
