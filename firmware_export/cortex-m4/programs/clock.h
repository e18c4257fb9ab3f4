/* The emulated board's timer. A real Cortex-M has a better one in its cycle counter, DWT->CYCCNT. */
#ifndef CLOCK_H
#define CLOCK_H

#include <stdint.h>

#define CLOCK_HZ 25000000
#define TIMER ((volatile struct { uint32_t control, value, reload; } *)0x40000000)

/* Returns the ticks in a second. */
static inline uint32_t clock_start(void)
{
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    return CLOCK_HZ;
}

/* The timer counts down. */
__attribute__((always_inline)) static inline uint32_t clock_read(void) { return ~TIMER->value; }

#endif
