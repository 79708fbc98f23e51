bin_PROGRAMS += pp/ophelp
pp_ophelp_SOURCES = \
	pp/help/help_command.cpp \
	pp/help/help_command.h \
	pp/ophelp.cpp
pp_ophelp_LDADD = pp/libpp.a $(LIBOP)
