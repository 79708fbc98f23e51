# `make bench` measures opkin beside perf. See doc/performance.md.
EXTRA_DIST += \
	tests/bench/__init__.py \
	tests/bench/__main__.py \
	tests/bench/daemon_cost.py \
	tests/bench/floor.c \
	tests/bench/growth.py \
	tests/bench/hardware.py \
	tests/bench/pipeline.py \
	tests/bench/profilers.py \
	tests/bench/recording.py \
	tests/bench/reports.py \
	tests/bench/sample_cost.py \
	tests/bench/tables.py \
	tests/bench/timed.c \
	tests/bench/workbench.py \
	tests/bench/workloads/build.mk \
	tests/bench/workloads/interpreter.py \
	tests/bench/workloads/unit.cpp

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
