#include "gate_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aru_config.h"
#include "gate_text.h"
#include "wav.h"

#define TABLE "detections.csv"
#define DRAFT TABLE ".draft"
/* The columns that 0.1.0 wrote. */
#define FIRST_COLUMNS "file,start_s,end_s,timestamp,label,score,clip,model,threshold"
#define HEADER FIRST_COLUMNS ",muted_s\n"
#define UNKNOWN_BYTES UINT32_MAX

static void check(bool succeeded, const char *path)
{
    if (!succeeded)
        fail("Cannot write %s: %s. Check the --out folder and the space on its card.", path, strerror(errno));
}

static void make_folder(const char *path) { check(mkdir(path, 0777) == 0 || errno == EEXIST, path); }

static void make_folder_and_parents(const char *folder)
{
    char *path = strdup(folder);
    check(path, folder);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        make_folder(path);
    }
    make_folder(path);
    free(path);
}

void output_save(FILE *file, const char *path) { check(!fflush(file) && !fsync(fileno(file)), path); }

/* The draft takes the table's place only once it is whole, so this is safe to kill. */
static void add_muted_column(FILE *table)
{
    FILE *draft = fopen(DRAFT, "w");
    check(draft, DRAFT);
    fputs(HEADER, draft);
    for (int byte; (byte = getc(table)) != EOF; putc(byte, draft))
        if (byte == '\n') fputs(",0.0", draft);
    check(!ferror(table) && !ferror(draft), DRAFT);
    output_save(draft, DRAFT);
    check(!fclose(draft) && !rename(DRAFT, TABLE), TABLE);
    /* Without this sync, a power cut could bring the old table back, and lose the rows that follow. */
    const int folder = open(".", O_RDONLY);
    fsync(folder);
    close(folder);
}

static void update_older_table(void)
{
    char first_line[sizeof HEADER];
    FILE *table = fopen(TABLE, "r");
    if (!table) return;
    if (fgets(first_line, sizeof first_line, table) && !strcmp(first_line, FIRST_COLUMNS "\n"))
        add_muted_column(table);
    fclose(table);
}

FILE *output_open_table(const char *name, const char *header)
{
    char first_line[sizeof HEADER];
    FILE *table = fopen(name, "a+");
    check(table, name);
    if (!fgets(first_line, sizeof first_line, table)) {
        fputs(header, table);
    } else {
        if (strcmp(first_line, header))
            fail("%s has other columns than aru-gate writes. Choose another --out folder.", name);
        /* A row that was cut short must not swallow the next. */
        const bool is_whole = !fseek(table, -1, SEEK_END) && fgetc(table) == '\n';
        fseek(table, 0, SEEK_END);
        if (!is_whole) fputc('\n', table);
    }
    output_save(table, name);
    return table;
}

void output_timestamp(char text[OUTPUT_TIMESTAMP_BYTES], const struct timespec *time)
{
    char clock[24];
    strftime(clock, sizeof clock, "%Y-%m-%dT%H:%M:%S", gmtime(&time->tv_sec));
    snprintf(text, OUTPUT_TIMESTAMP_BYTES, "%s.%03d+00:00", clock, (int)(time->tv_nsec / 1000000));
}

gate_output output_open(const char *folder, unsigned channels, float threshold)
{
    make_folder_and_parents(folder);
    check(!chdir(folder), folder);
    update_older_table();
    const gate_output output = {channels, threshold, output_open_table(TABLE, HEADER), NULL, "", "", 0};
    make_folder("clips");
    return output;
}

typedef struct {
    char riff[4];
    uint32_t riff_bytes;
    char wave_and_format[8];
    uint32_t format_bytes;
    uint16_t encoding, channels;
    uint32_t rate_hz, bytes_per_s;
    uint16_t frame_bytes, bits;
    char data[4];
    uint32_t data_bytes;
} wav_header;

/* With an unknown size, readers go to the end of the file, so a clip that is cut off still plays. */
static void write_header(gate_output *output, uint32_t data_bytes)
{
    const uint16_t channels = (uint16_t)output->channels, frame_bytes = (uint16_t)(2 * channels);
    const uint32_t riff_bytes =
        data_bytes == UNKNOWN_BYTES ? data_bytes : data_bytes + sizeof(wav_header) - 8;
    const wav_header header = {"RIFF", riff_bytes, "WAVEfmt ", 16, 1, channels, ARU_SAMPLE_RATE_HZ,
                               ARU_SAMPLE_RATE_HZ * frame_bytes, frame_bytes, 16, "data", data_bytes};
    check(!fseek(output->clip, 0, SEEK_SET), output->clip_path);
    check(fwrite(&header, sizeof header, 1, output->clip), output->clip_path);
}

static double seconds(uint64_t samples) { return (double)samples / ARU_SAMPLE_RATE_HZ; }

/* How many decimals to print: six at most, with no trailing zeros. */
static int decimals_of(double time_s)
{
    char text[32];
    int decimals = 6, length = snprintf(text, sizeof text, "%.*f", decimals, time_s);
    while (decimals > 1 && text[--length] == '0') decimals--;
    return decimals;
}

void output_start_clip(gate_output *output, uint64_t start_sample, const struct timespec *time)
{
    char name[48];
    if (time) {
        strftime(name, sizeof name, "%Y%m%d_%H%M%SZ", gmtime(&time->tv_sec));
        output_timestamp(output->timestamp, time);
    } else {
        snprintf(name, sizeof name, "stdin_%08.1fs", seconds(start_sample));
    }
    snprintf(output->clip_path, sizeof output->clip_path, "clips/%s.wav", name);
    for (unsigned copy = 2; !(output->clip = fopen(output->clip_path, "wbx")); copy++) {
        check(errno == EEXIST, output->clip_path);
        snprintf(output->clip_path, sizeof output->clip_path, "clips/%s-%u.wav", name, copy);
    }
    write_header(output, UNKNOWN_BYTES);
    output->muted_frames = 0;
}

void output_write(gate_output *output, const int16_t *frames, size_t count)
{
    const size_t written = fwrite(frames, output->channels * sizeof *frames, count, output->clip);
    check(written == count && !fflush(output->clip), output->clip_path);
}

void output_mute(gate_output *output, size_t count)
{
    for (size_t bytes = count * 2 * output->channels; bytes > 0; bytes--) putc(0, output->clip);
    check(!fflush(output->clip) && !ferror(output->clip), output->clip_path);
    output->muted_frames += count;
}

void output_end_clip(gate_output *output, const aru_event *segment)
{
    write_header(output, (uint32_t)(segment->end_sample - segment->start_sample) * 2 * output->channels);
    output_save(output->clip, output->clip_path);
    check(!fclose(output->clip), output->clip_path);
    const double muted_s = seconds(output->muted_frames);
    fprintf(output->table, "stdin,%.6f,%.6f,%s,%s,%.4f,%s,%s,%g,%.*f\n", seconds(segment->start_sample),
            seconds(segment->end_sample), output->timestamp, GATE_LABEL_CELL, (double)segment->score,
            output->clip_path, GATE_MODEL_CELL, (double)output->threshold, decimals_of(muted_s), muted_s);
    output_save(output->table, TABLE);
}
