UNIT_TESTED += pp/libannotate.a pp/libpp.a $(CAPSTONE_LIBS)
UNIT_TESTS += \
	tests/unit/pp/accounting_test.cpp \
	tests/unit/pp/annotate_test.cpp \
	tests/unit/pp/comparison_test.cpp \
	tests/unit/pp/diff_test.cpp \
	tests/unit/pp/disassembly_test.cpp \
	tests/unit/pp/empty_session_test.cpp \
	tests/unit/pp/image_names_test.cpp \
	tests/unit/pp/json_report_test.cpp \
	tests/unit/pp/long_report_test.cpp \
	tests/unit/pp/noise_test.cpp \
	tests/unit/pp/selection_test.cpp \
	tests/unit/pp/sketch.cpp \
	tests/unit/pp/sketch.h \
	tests/unit/pp/stack_reports_test.cpp \
	tests/unit/pp/task_tree_test.cpp \
	tests/unit/pp/text_layout_test.cpp \
	tests/unit/pp/xml_test.cpp
