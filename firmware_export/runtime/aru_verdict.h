/* What a scorer makes of one window. */
#ifndef ARU_VERDICT_H
#define ARU_VERDICT_H

typedef struct {
    float score;
    float speech_score; /* 0 from a model that has no such output */
} aru_verdict;

#endif
