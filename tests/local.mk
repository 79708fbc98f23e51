# `make check` is one pytest run over the unit, live and guest tests. See doc/testing.md.
include tests/bench/local.mk
include tests/fuzz/local.mk
include tests/unit/local.mk

EXTRA_DIST += tests/.clang-tidy tests/pytest.ini tests/guest/helper_module/.clang-format tests/guest/support/init
EXTRA_DIST += tests/ubsan-ignorelist.txt
EXTRA_DIST += tests/guest/helper_module/Kbuild $(call files,tests/guest/*/*.[ch] tests/guest/*.py tests/guest/*/*.py)
EXTRA_DIST += $(call files,tests/*.py tests/live/*.py tests/live/*/*.py tests/long/*.py tests/plugins/*.py)
EXTRA_DIST += $(call files,tests/arm64/*.py)
EXTRA_DIST += $(call files,tests/data/*.* tests/node/*.* tests/workloads/*.*)
CLEANFILES += test-summary

check_PROGRAMS += tests/live/compare-unwinders
tests_live_compare_unwinders_SOURCES = tests/live/compare_unwinders.cpp
tests_live_compare_unwinders_LDADD = $(LIBDAEMON) $(LIBOP)

# These may be set on make's command line.
SCALE = 1
SANITIZED_BUILD =
PYTEST_FLAGS =
# Many tests spend their time waiting, so one more than the CPUs keeps them busy.
TEST_JOBS = $(shell echo $$(($$(nproc) + 1)))

sanitized_flag = $(if $(findstring -fsanitize,$(OPKIN_CXXFLAGS)),--sanitized)

if CAN_TEST
check-local: tests/unit/unit-tests
	rm -rf staged
	$(MAKE) $(AM_MAKEFLAGS) --silent install DESTDIR="$(abs_builddir)/staged"
	"$(PYTHON)" -B -m pytest "$(srcdir)/tests" --bindir="staged$(bindir)" --builddir=. --scale=$(SCALE) \
		--numprocesses=$(TEST_JOBS) $(sanitized_flag) $(long_flag) --unit-tests=plain=tests/unit/unit-tests \
		$(SANITIZED_BUILD:%=--unit-tests=sanitized=%/tests/unit/unit-tests) \
		--summary-file=test-summary $(PYTEST_FLAGS)
else
check-local:
	@echo "The tests need more packages. On Debian, run this and then configure again:" >&2
	@echo "  apt-get install $(MISSING_FOR_TESTS)" >&2
	@exit 1
endif

AM_DISTCHECK_CONFIGURE_FLAGS = CXX='$(CXX)'

.PHONY: check-at-length check-long
check-at-length:
	$(MAKE) $(AM_MAKEFLAGS) check SCALE=10 long_flag=--long

check-long:
	$(MAKE) $(AM_MAKEFLAGS) check-at-length
	$(MAKE) $(AM_MAKEFLAGS) check-includes
	$(MAKE) $(AM_MAKEFLAGS) fuzz
	$(MAKE) $(AM_MAKEFLAGS) distcheck SANITIZED_BUILD= PYTEST_FLAGS="-m sanitized"

.PHONY: clean-tests
clean-tests: clean-fuzzer
	rm -rf guest-logs staged
