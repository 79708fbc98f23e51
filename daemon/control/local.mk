daemon_libdaemon_a_SOURCES += \
	daemon/control/child_process.cpp \
	daemon/control/child_process.h \
	daemon/control/command_cgroup.cpp \
	daemon/control/command_cgroup.h \
	daemon/control/daemon_link.cpp \
	daemon/control/daemon_link.h \
	daemon/control/detach.cpp \
	daemon/control/detach.h \
	daemon/control/foreground.cpp \
	daemon/control/foreground.h \
	daemon/control/lasting_recorder.cpp \
	daemon/control/lasting_recorder.h \
	daemon/control/opcontrol_actions.cpp \
	daemon/control/opcontrol_actions.h \
	daemon/control/opcontrol_request.cpp \
	daemon/control/opcontrol_request.h \
	daemon/control/recorder_flags.cpp \
	daemon/control/recorder_flags.h \
	daemon/control/service.cpp \
	daemon/control/service.h \
	daemon/control/settings.cpp \
	daemon/control/settings.h \
	daemon/control/settings_store.cpp \
	daemon/control/settings_store.h \
	daemon/control/signals.cpp \
	daemon/control/signals.h
