UNIT_TESTS += \
	tests/unit/libop/events/event_catalog_test.cpp \
	tests/unit/libop/events/event_plan_test.cpp \
	tests/unit/libop/store/block_test.cpp \
	tests/unit/libop/store/damage_test.cpp \
	tests/unit/libop/store/large_reading_test.cpp \
	tests/unit/libop/store/oprofile_file_test.cpp \
	tests/unit/libop/store/session_test.cpp
