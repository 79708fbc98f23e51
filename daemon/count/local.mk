daemon_libdaemon_a_SOURCES += \
	daemon/count/count_report.cpp \
	daemon/count/count_report.h \
	daemon/count/count_run.cpp \
	daemon/count/count_run.h \
	daemon/count/event_counters.cpp \
	daemon/count/event_counters.h

bin_PROGRAMS += daemon/ocount
daemon_ocount_SOURCES = daemon/ocount.cpp
daemon_ocount_LDADD = $(LIBDAEMON) $(LIBOP)
