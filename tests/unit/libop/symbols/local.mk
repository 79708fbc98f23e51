UNIT_TESTS += \
	tests/unit/libop/symbols/damaged_image_test.cpp \
	tests/unit/libop/symbols/demangle_test.cpp \
	tests/unit/libop/symbols/function_names_test.cpp \
	tests/unit/libop/symbols/inline_chain_test.cpp \
	tests/unit/libop/symbols/source_lines_test.cpp \
	tests/unit/libop/symbols/symbol_table_test.cpp \
	tests/unit/libop/symbols/symbolizer_agreement_test.cpp
