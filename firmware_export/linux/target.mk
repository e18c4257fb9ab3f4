PROGRAMS = aru-gate aru-score aru-self-test
# 32-bit systems need these for large files and for dates after 2038.
MACHINE = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64

GATE = $(sort $(wildcard programs/gate*.c)) programs/wav.c

all: aru-gate

aru-gate: $(GATE:%.c=build/%.o) libaru.a
	$(LINK)

aru-score: build/programs/score.o build/programs/wav.o libaru.a
	$(LINK)

aru-self-test: build/programs/self_test.o libaru.a
	$(LINK)

self-test: aru-self-test
	./aru-self-test

run: aru-score
	@$(NEEDS_WAV)
	./aru-score < "$$WAV"
