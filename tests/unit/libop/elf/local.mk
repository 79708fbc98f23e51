tests_unit_unit_tests_SOURCES += tests/unit/libop/elf/workshop.cpp tests/unit/libop/elf/workshop.h
