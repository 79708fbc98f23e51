if CAN_TEST
check_PROGRAMS += tests/unit/unit-tests
endif
tests_unit_unit_tests_SOURCES = \
	tests/unit/limits_test.cpp \
	tests/unit/main.cpp \
	tests/unit/property.h \
	tests/unit/support.cpp \
	tests/unit/support.h
tests_unit_unit_tests_LDADD = $(UNIT_TESTED) $(LIBOP) $(CPPUNIT_LIBS) -lrapidcheck
UNIT_TESTED =

include tests/unit/daemon/local.mk
include tests/unit/libop/local.mk
include tests/unit/libop/base/local.mk
include tests/unit/libop/elf/local.mk
include tests/unit/libop/symbols/local.mk
include tests/unit/pp/local.mk
