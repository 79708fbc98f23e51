libop_libop_a_SOURCES += \
	libop/elf/build_id.h \
	libop/elf/byte_cursor.h \
	libop/elf/debug_file.cpp \
	libop/elf/debug_file.h \
	libop/elf/debuginfod.cpp \
	libop/elf/debuginfod.h \
	libop/elf/eh_frame.cpp \
	libop/elf/eh_frame.h \
	libop/elf/elf_file.cpp \
	libop/elf/elf_file.h \
	libop/elf/elf_identity.cpp \
	libop/elf/elf_range.h \
	libop/elf/machine.h \
	libop/elf/mini_debug_info.cpp \
	libop/elf/mini_debug_info.h \
	libop/elf/plt.cpp \
	libop/elf/plt.h \
	libop/elf/symbol_entries.cpp \
	libop/elf/symbol_entries.h \
	libop/elf/x86.cpp
