EXTRA_DIST += module/.clang-format module/bpf/task_events.bpf.c module/bpf/task_events.h module/opkin_records.h

# The daemon includes the compiled BPF program as a list of bytes.
BUILT_SOURCES += module/bpf/task_events.bytes
CLEANFILES += module/bpf/task_events.bytes module/bpf/task_events.bpf.o

module/bpf/task_events.bpf.o: module/bpf/task_events.bpf.c module/bpf/task_events.h module/opkin_records.h
	@$(MKDIR_P) module/bpf
	$(AM_V_GEN)$(BPF_CC) -target bpf -O2 -g -Wall -Werror -I$(srcdir) $(BPF_CFLAGS) \
		-idirafter /usr/include/$$($(CXX) -print-multiarch) -c $(srcdir)/module/bpf/task_events.bpf.c -o $@

module/bpf/task_events.bytes: module/bpf/task_events.bpf.o
	$(AM_V_GEN)od -An -v -tu1 module/bpf/task_events.bpf.o | sed 's/[0-9][0-9]*/&,/g' >$@

daemon/capture/bpf_tasks.$(OBJEXT): module/bpf/task_events.bytes
