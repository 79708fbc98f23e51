UNIT_TESTED += $(LIBDAEMON)
UNIT_TESTS += \
	tests/unit/daemon/capture/kernel_text_test.cpp \
	tests/unit/daemon/capture/period_draw_test.cpp \
	tests/unit/daemon/capture/pump_pace_test.cpp \
	tests/unit/daemon/capture/ring_test.cpp \
	tests/unit/daemon/capture/stack_capture_test.cpp \
	tests/unit/daemon/control/settings_test.cpp \
	tests/unit/daemon/count/count_report_test.cpp \
	tests/unit/daemon/retain/compaction_test.cpp \
	tests/unit/daemon/retain/hand_recorder.h \
	tests/unit/daemon/session/counting_test.cpp \
	tests/unit/daemon/session/pipeline_test.cpp \
	tests/unit/daemon/session/scripted_pipeline.cpp \
	tests/unit/daemon/session/scripted_pipeline.h \
	tests/unit/daemon/session/session_output_test.cpp \
	tests/unit/daemon/track/file_times_test.cpp \
	tests/unit/daemon/track/image_keeping_test.cpp \
	tests/unit/daemon/track/jit_test.cpp \
	tests/unit/daemon/track/kernel_space_test.cpp \
	tests/unit/daemon/track/mapping_set_test.cpp \
	tests/unit/daemon/track/task_memory_test.cpp \
	tests/unit/daemon/unwind/unwind_test.cpp
