EXTRA_PROGRAMS += tests/bench/replay
tests_bench_replay_SOURCES = \
	tests/bench/replay.cpp \
	tests/bench/replay_machine.cpp \
	tests/bench/replay_machine.h \
	tests/bench/replay_moments.cpp \
	tests/bench/replay_moments.h
tests_bench_replay_LDADD = $(LIBDAEMON) $(LIBOP)
CLEANFILES += tests/bench/replay
