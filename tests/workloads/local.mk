EXTRA_DIST += \
	tests/workloads/Jit.java \
	tests/workloads/basic.c \
	tests/workloads/bpf_loop.c \
	tests/workloads/burn.h \
	tests/workloads/cpp_names.cpp \
	tests/workloads/demo.c \
	tests/workloads/generated.h \
	tests/workloads/in_kernel.c \
	tests/workloads/inline_callers.cpp \
	tests/workloads/inlines.cpp \
	tests/workloads/jit.js \
	tests/workloads/libbusy.c \
	tests/workloads/libidle.c \
	tests/workloads/libraries.c \
	tests/workloads/libtiny.c \
	tests/workloads/memfd_exec.c \
	tests/workloads/moved_code.c \
	tests/workloads/plt.c \
	tests/workloads/rebuilt.c \
	tests/workloads/server.c \
	tests/workloads/spawn_kinds.c \
	tests/workloads/stripped.c \
	tests/workloads/thread_chain.c \
	tests/workloads/toy_jit.c \
	tests/workloads/vdso.c \
	tests/workloads/vdso_calls.c
