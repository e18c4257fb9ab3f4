PROGRAMS = aru-score aru-self-test

aru-score: build/programs/score.o build/programs/wav.o libaru.a
	$(LINK)

aru-self-test: build/programs/self_test.o libaru.a
	$(LINK)

self-test: aru-self-test
	./aru-self-test

run: aru-score
	@$(NEEDS_WAV)
	./aru-score < "$$WAV"
