UNIT_TESTS = \
	tests/unit/limits_test.cpp \
	tests/unit/main.cpp \
	tests/unit/property.h \
	tests/unit/support.cpp \
	tests/unit/support.h
UNIT_TESTED =
EXTRA_DIST += $(UNIT_TESTS)

include tests/unit/daemon/local.mk
include tests/unit/libop/local.mk
include tests/unit/libop/base/local.mk
include tests/unit/libop/elf/local.mk
include tests/unit/libop/symbols/local.mk
include tests/unit/pp/local.mk
include tests/unit/program.mk
