/* The processor's time, on a computer. */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>
#include <time.h>

/* Returns the ticks in a second. */
static inline uint32_t clock_start(void) { return CLOCKS_PER_SEC; }
static inline uint32_t clock_read(void) { return (uint32_t)clock(); }

#endif
