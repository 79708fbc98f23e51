daemon_libdaemon_a_SOURCES += \
	daemon/session/control_socket.cpp \
	daemon/session/control_socket.h \
	daemon/session/leftovers.cpp \
	daemon/session/leftovers.h \
	daemon/session/pipeline.cpp \
	daemon/session/pipeline.h \
	daemon/session/recorder.cpp \
	daemon/session/recorder.h \
	daemon/session/recorder_options.h \
	daemon/session/sample_counts.cpp \
	daemon/session/sample_counts.h \
	daemon/session/session_dir.cpp \
	daemon/session/session_dir.h \
	daemon/session/session_output.cpp \
	daemon/session/session_output.h \
	daemon/session/session_tables.cpp \
	daemon/session/session_tables.h \
	daemon/session/sharing.cpp \
	daemon/session/sharing.h \
	daemon/session/stack_recorder.cpp \
	daemon/session/stack_recorder.h \
	daemon/session/stack_table.cpp \
	daemon/session/stack_table.h \
	daemon/session/verbose_log.cpp \
	daemon/session/verbose_log.h \
	daemon/session/window_clock.cpp \
	daemon/session/window_clock.h
