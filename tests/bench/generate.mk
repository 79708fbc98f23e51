EXTRA_PROGRAMS += tests/bench/generate
CLEANFILES += tests/bench/generate
tests_bench_generate_SOURCES = \
	tests/bench/generate.cpp \
	tests/bench/generate_images.cpp \
	tests/bench/generate_images.h \
	tests/bench/generate_load.cpp \
	tests/bench/generate_load.h
tests_bench_generate_LDADD = $(LIBDAEMON) $(LIBOP)
