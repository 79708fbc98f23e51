UNIT_TESTS += \
	tests/unit/libop/elf/debug_file_test.cpp \
	tests/unit/libop/elf/elf_file_test.cpp \
	tests/unit/libop/elf/workshop.cpp \
	tests/unit/libop/elf/workshop.h
