# `make bench` measures opkin beside perf. See doc/performance.md.
EXTRA_DIST += $(call files,tests/bench/*.c tests/bench/*.h tests/bench/*.py tests/bench/workloads/*.*)

EXTRA_PROGRAMS += tests/bench/generate tests/bench/replay
CLEANFILES += $(EXTRA_PROGRAMS)
tests_bench_generate_SOURCES = tests/bench/generate.cpp tests/bench/generate_images.cpp tests/bench/generate_load.cpp
tests_bench_generate_LDADD = $(LIBDAEMON) $(LIBOP)
tests_bench_replay_SOURCES = tests/bench/replay.cpp tests/bench/replay_machine.cpp tests/bench/replay_moments.cpp
tests_bench_replay_LDADD = $(LIBDAEMON) $(LIBOP)

# These may be set on make's command line.
BENCH_FLAGS =
SUDO =

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) $(EXTRA_PROGRAMS)
	rm -rf staged
	$(MAKE) $(AM_MAKEFLAGS) --silent install DESTDIR="$(abs_builddir)/staged"
	$(SUDO) env PYTHONPATH="$(srcdir)/tests" "$(PYTHON)" -B -m bench --bindir="staged$(bindir)" --builddir=. \
		--built-with="$(lastword $(filter-out -%,$(CXX))) $$($(CXX) -dumpversion) $(CXXFLAGS)" $(BENCH_FLAGS)
