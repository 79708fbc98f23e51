DAEMON_OBJECTS := $(call batch_objects,daemon/*/*.cpp daemon/*/*/*.cpp)
BATCH_OBJECTS += $(DAEMON_OBJECTS)
BATCH_ARCHIVES += daemon/libdaemon.a
EXTRA_DIST += $(call files,daemon/*/*.cpp daemon/*/*.h daemon/*/*/*.cpp daemon/*/*/*.h)
LIBDAEMON = daemon/libdaemon.a $(BPF_LIBS) $(CAPSTONE_LIBS)

daemon/libdaemon.a: $(DAEMON_OBJECTS)

bin_PROGRAMS += daemon/ocount daemon/opcontrol daemon/operf daemon/oprofiled
daemon_ocount_LDADD = $(LIBDAEMON) $(LIBOP)
daemon_opcontrol_LDADD = $(LIBDAEMON) $(LIBOP)
daemon_operf_LDADD = $(LIBDAEMON) $(LIBOP)
daemon_oprofiled_LDADD = $(LIBDAEMON) $(LIBOP)
