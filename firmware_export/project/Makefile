.PHONY: all clean run self-test
all: libaru.a

include target.mk

CFLAGS ?= -O2
WARNINGS = -Wall -Wextra -pedantic
# Lets square roots and multiply-adds be single instructions.
MATH = -fno-math-errno -ffp-contract=fast
COMPILE = $(CC) -std=c99 $(WARNINGS) $(MATH) $(MACHINE) -ffunction-sections -fdata-sections \
	-Isrc -Iprograms $(CPPFLAGS) $(CFLAGS)
LINK = $(COMPILE) $(LDFLAGS) $(filter %.o %.a,$^) -lm -o $@

# A file's name stays text, whatever characters it has.
override WAV := $(value WAV)
export WAV
NEEDS_WAV = test -f "$$WAV" || { echo "aru: WAV names no file. Use: make -s run WAV=FILE" >&2; exit 1; }

libaru.a: $(patsubst %.c,build/%.o,$(sort $(wildcard src/*.c)))
	$(AR) rcs $@ $^

build/%.o: %.c $(wildcard src/*.h programs/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

clean:
	rm -rf build libaru.a $(PROGRAMS)
