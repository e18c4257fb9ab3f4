/* What the library asks of GCC and Clang beyond C99. Other compilers build it too, and it is slower there. */
#ifndef ARU_COMPILER_H
#define ARU_COMPILER_H

#ifdef __GNUC__
/* For a loop that is quick only when its arguments are constants, and for helpers that -Os would call. */
#define ARU_INLINE static inline __attribute__((always_inline))
/* For int16 arrays that are read a word at a time. */
#define ARU_WORD_ALIGNED __attribute__((aligned(4)))
#else
#define ARU_INLINE static inline
#define ARU_WORD_ALIGNED
#endif

#endif
