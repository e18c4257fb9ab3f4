PROGRAMS = aru.elf recorder.elf profile.elf footprint.elf self-test.elf
CROSS = arm-none-eabi-
CC = $(CROSS)gcc
AR = $(CROSS)ar
MACHINE = -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard
BOARD = mps2-an386
CFLAGS = -O2
CPPFLAGS =
LDFLAGS = --specs=rdimon.specs -nostartfiles -T programs/mps2.ld -Wl,--gc-sections

IMAGE = build/programs/startup.o build/programs/wav.o libaru.a
# The image reads its audio from descriptor 3.
QEMU = qemu-system-arm -M $(BOARD) -display none -monitor none -serial none \
	-semihosting-config enable=on,target=native -kernel $< 3< "$$WAV" < /dev/null
# $(call EMULATE,N) makes each instruction last 2^N ns.
EMULATE = $(QEMU) -icount shift=$(1),align=off,sleep=off
# 15.6 million instructions a second, which is 24 MHz at 1.54 cycles for each.
RECORD_SHIFT = 6
# Twice that, as at 48 MHz.
TEST_SHIFT = 5
# Where the example recorder's file goes. One that the user names is never replaced.
override RECORDING := $(value RECORDING)
export RECORDING
CARD = "$${RECORDING:-build/recording.wav}"

.PHONY: record profile trace
all: aru.elf

aru.elf: build/programs/score.o $(IMAGE)
	$(LINK)

recorder.elf: $(patsubst %,build/programs/%.o,recorder triggered_wav board_qemu) $(IMAGE)
	$(LINK)

profile.elf: build/programs/profile.o $(IMAGE)
	$(LINK) -u _printf_float \
		-Wl,--wrap=aru_resample,--wrap=aru_voice_push,--wrap=$(if $(wildcard src/aru_kernels.c),aru_run_layer,aru_predict)

# The library and all that it pulls in, and nothing else: what it adds to a firmware.
footprint.elf: libaru.a
	$(LINK) -Wl,--entry=aru_init $(patsubst %,-u aru_reader_%,start next stop)

self-test.elf: build/programs/self_test.o $(IMAGE)
	$(LINK)

self-test: override WAV = /dev/null
self-test: self-test.elf
	$(call EMULATE,$(TEST_SHIFT))

run: aru.elf
	@$(NEEDS_WAV)
	$(call EMULATE,7)

record: recorder.elf
	@$(NEEDS_WAV)
	@if test -s "$$RECORDING" || test "$$WAV" -ef $(CARD); then \
		echo "aru: The recording would replace a file. Name a new one with RECORDING=FILE" >&2; exit 1; fi
	basename -- $(CARD) | sed -nE 's/.*([0-9]{8}_[0-9]{6}).*/\1/p' > build/time
	$(call EMULATE,$(RECORD_SHIFT)) 4> $(CARD)

profile: profile.elf
	@$(NEEDS_WAV)
	$(call EMULATE,7)

# Logs where each straight run of instructions starts, which takes some 20 MB for each second of audio.
trace: aru.elf
	@$(NEEDS_WAV)
	$(QEMU) -d exec,nochain -D build/trace.log
