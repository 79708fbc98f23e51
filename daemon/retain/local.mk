daemon_libdaemon_a_SOURCES += \
	daemon/retain/compaction.cpp \
	daemon/retain/compaction.h \
	daemon/retain/generation_swap.cpp \
	daemon/retain/generation_swap.h \
	daemon/retain/generation_writer.cpp \
	daemon/retain/generation_writer.h \
	daemon/retain/last_use.h \
	daemon/retain/old_generation.cpp \
	daemon/retain/old_generation.h \
	daemon/retain/other_sessions.cpp \
	daemon/retain/other_sessions.h \
	daemon/retain/retention.cpp \
	daemon/retain/retention.h \
	daemon/retain/retention_options.cpp \
	daemon/retain/retention_options.h \
	daemon/retain/row_merger.cpp \
	daemon/retain/row_merger.h \
	daemon/retain/session_plan.cpp \
	daemon/retain/session_plan.h \
	daemon/retain/size_budget.h \
	daemon/retain/table_plan.cpp \
	daemon/retain/table_plan.h \
	daemon/retain/task_plan.cpp \
	daemon/retain/task_plan.h \
	daemon/retain/window_plan.cpp \
	daemon/retain/window_plan.h
