EXTRA_DIST += \
	tests/workloads/basic.c \
	tests/workloads/burn.h \
	tests/workloads/cpp_names.cpp \
	tests/workloads/demo.c \
	tests/workloads/in_kernel.c \
	tests/workloads/inlines.cpp \
	tests/workloads/libbusy.c \
	tests/workloads/libidle.c \
	tests/workloads/libraries.c \
	tests/workloads/server.c \
	tests/workloads/spawn_kinds.c \
	tests/workloads/thread_chain.c \
	tests/workloads/vdso_calls.c
