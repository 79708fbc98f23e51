libop_libop_a_SOURCES += \
	libop/symbols/bounded_child.cpp \
	libop/symbols/bounded_child.h \
	libop/symbols/compile_units.cpp \
	libop/symbols/compile_units.h \
	libop/symbols/demangle.cpp \
	libop/symbols/demangle.h \
	libop/symbols/elf_symbols.cpp \
	libop/symbols/elf_symbols.h \
	libop/symbols/function_table.cpp \
	libop/symbols/function_table.h \
	libop/symbols/image_symbols.cpp \
	libop/symbols/image_symbols.h \
	libop/symbols/line_index.cpp \
	libop/symbols/line_index.h \
	libop/symbols/line_program.cpp \
	libop/symbols/line_program.h \
	libop/symbols/short_types.cpp \
	libop/symbols/short_types.h \
	libop/symbols/source_line.h \
	libop/symbols/symbol.h \
	libop/symbols/symbol_table.cpp \
	libop/symbols/symbol_table.h
