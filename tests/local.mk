# `make check` is one pytest run over the unit, live and guest tests. See doc/testing.md.
include tests/bench/generate.mk
include tests/bench/replay.mk
include tests/bench/local.mk
include tests/guest/local.mk
include tests/live/local.mk
include tests/unit/local.mk
include tests/fuzz/local.mk
include tests/workloads/local.mk

EXTRA_DIST += tests/.clang-tidy tests/conftest.py tests/pytest.ini
EXTRA_DIST += tests/test_file_lists.py tests/test_links.py tests/unit/test_cppunit.py
EXTRA_DIST += tests/node/eslint.config.cjs tests/node/package-lock.json tests/node/package.json tests/node/stylelint.json
CLEANFILES += test-summary

# These may be set on make's command line.
SCALE = 1
SANITIZED_BUILD =
PYTEST_FLAGS =

if CAN_TEST
check-local: tests/unit/unit-tests
	rm -rf staged
	$(MAKE) $(AM_MAKEFLAGS) --silent install DESTDIR="$(abs_builddir)/staged"
	"$(PYTHON)" -B -m pytest "$(srcdir)/tests" --bindir="staged$(bindir)" --builddir=. --scale=$(SCALE) \
		--unit-tests=plain=tests/unit/unit-tests \
		$(SANITIZED_BUILD:%=--unit-tests=sanitized=%/tests/unit/unit-tests) \
		--summary-file=test-summary $(PYTEST_FLAGS)
else
check-local:
	@echo "The tests need more packages. On Debian, run this and then configure again:" >&2
	@echo "  apt-get install $(MISSING_FOR_TESTS)" >&2
	@exit 1
endif

.PHONY: check-long
check-long:
	$(MAKE) $(AM_MAKEFLAGS) check SCALE=10
	$(MAKE) $(AM_MAKEFLAGS) fuzz
	$(MAKE) $(AM_MAKEFLAGS) distcheck SANITIZED_BUILD= DISTCHECK_CONFIGURE_FLAGS="CXX='$(CXX)'"

clean-local: clean-fuzzer clean-module-links clean-unit-tests
	rm -rf guest-logs staged
