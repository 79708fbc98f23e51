daemon_libdaemon_a_SOURCES += \
	daemon/track/address_space.cpp \
	daemon/track/address_space.h \
	daemon/track/cgroup_names.cpp \
	daemon/track/cgroup_names.h \
	daemon/track/image_catalog.cpp \
	daemon/track/image_catalog.h \
	daemon/track/image_keeper.cpp \
	daemon/track/image_keeper.h \
	daemon/track/kallsyms.cpp \
	daemon/track/kallsyms.h \
	daemon/track/keep_options.h \
	daemon/track/kernel_space.cpp \
	daemon/track/kernel_space.h \
	daemon/track/live_task.h \
	daemon/track/mapped_file.cpp \
	daemon/track/mapped_file.h \
	daemon/track/proc_scan.cpp \
	daemon/track/proc_scan.h \
	daemon/track/task_journal.cpp \
	daemon/track/task_journal.h \
	daemon/track/task_recovery.cpp \
	daemon/track/task_table.cpp \
	daemon/track/task_table.h \
	daemon/track/task_tracker.cpp \
	daemon/track/task_tracker.h \
	daemon/track/tracked_image.h
