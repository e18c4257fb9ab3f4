/* The output folder: clips/, and a row for each in detections.csv.
 * No clip is replaced, and any failure ends the program with a message. */
#ifndef GATE_OUTPUT_H
#define GATE_OUTPUT_H

#include <stdio.h>
#include <time.h>

#include "aru_event.h"

#define OUTPUT_TIMESTAMP_BYTES 48

typedef struct {
    unsigned channels;
    float threshold;
    FILE *table, *clip;
    char clip_path[96], timestamp[OUTPUT_TIMESTAMP_BYTES];
    uint64_t muted_frames; /* of the open clip */
} gate_output;

/* Makes `folder` if need be, and the working directory. */
gate_output output_open(const char *folder, unsigned channels, float threshold);

/* Opens a table of that folder to add rows, and gives it `header` if it is new. */
FILE *output_open_table(const char *name, const char *header);
/* Returns once what was written is on the disk. */
void output_save(FILE *file, const char *path);
void output_timestamp(char text[OUTPUT_TIMESTAMP_BYTES], const struct timespec *time);

/* `time` is that of the clip's first sample, or NULL if it is unknown. */
void output_start_clip(gate_output *output, uint64_t start_sample, const struct timespec *time);
void output_write(gate_output *output, const int16_t *frames, size_t count);
void output_mute(gate_output *output, size_t count);
void output_end_clip(gate_output *output, const aru_event *segment);

#endif
