UNIT_TESTS += \
	tests/unit/libop/base/command_line_test.cpp \
	tests/unit/libop/base/content_hash_test.cpp \
	tests/unit/libop/base/directory_test.cpp \
	tests/unit/libop/base/file_io_test.cpp \
	tests/unit/libop/base/quantity_test.cpp \
	tests/unit/libop/base/text_test.cpp \
	tests/unit/libop/base/tool_test.cpp
