daemon_libdaemon_a_SOURCES += \
	daemon/unwind/dwarf_expression.cpp \
	daemon/unwind/dwarf_expression.h \
	daemon/unwind/frame_row.cpp \
	daemon/unwind/frame_row.h \
	daemon/unwind/interrupted_stacks.cpp \
	daemon/unwind/interrupted_stacks.h \
	daemon/unwind/rule_cache.cpp \
	daemon/unwind/rule_cache.h \
	daemon/unwind/stack_memory.h \
	daemon/unwind/unwinder.cpp \
	daemon/unwind/unwinder.h \
	daemon/unwind/x86.cpp \
	daemon/unwind/x86.h
