libop_libop_a_SOURCES += \
	libop/symbols/symbol.h
