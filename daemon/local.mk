noinst_LIBRARIES += daemon/libdaemon.a
daemon_libdaemon_a_SOURCES =
LIBDAEMON = daemon/libdaemon.a $(BPF_LIBS) $(CAPSTONE_LIBS)

include daemon/capture/local.mk
include daemon/control/local.mk
include daemon/count/local.mk
include daemon/retain/local.mk
include daemon/session/local.mk
include daemon/track/local.mk
include daemon/unwind/local.mk

bin_PROGRAMS += daemon/opcontrol daemon/operf daemon/oprofiled
daemon_opcontrol_SOURCES = daemon/opcontrol.cpp
daemon_opcontrol_LDADD = $(LIBDAEMON) $(LIBOP)
daemon_operf_SOURCES = daemon/operf.cpp
daemon_operf_LDADD = $(LIBDAEMON) $(LIBOP)
daemon_oprofiled_SOURCES = daemon/oprofiled.cpp
daemon_oprofiled_LDADD = $(LIBDAEMON) $(LIBOP)

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = daemon/opkin.service
EXTRA_DIST += daemon/opkin.service.in
CLEANFILES += daemon/opkin.service

daemon/opkin.service: daemon/opkin.service.in Makefile
	@$(MKDIR_P) daemon
	$(AM_V_GEN)sed -e 's|@bindir[@]|$(subst $() ,\\x20,$(bindir))|' -e 's|@docdir[@]|$(subst $() ,%%20,$(docdir))|' \
		$(srcdir)/daemon/opkin.service.in >$@
