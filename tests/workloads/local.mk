EXTRA_DIST += \
	tests/workloads/basic.c \
	tests/workloads/burn.h \
	tests/workloads/cpp_names.cpp \
	tests/workloads/demo.c \
	tests/workloads/in_kernel.c \
	tests/workloads/inline_callers.cpp \
	tests/workloads/inlines.cpp \
	tests/workloads/libbusy.c \
	tests/workloads/libidle.c \
	tests/workloads/libraries.c \
	tests/workloads/libtiny.c \
	tests/workloads/plt.c \
	tests/workloads/server.c \
	tests/workloads/spawn_kinds.c \
	tests/workloads/stripped.c \
	tests/workloads/thread_chain.c \
	tests/workloads/vdso.c \
	tests/workloads/vdso_calls.c
