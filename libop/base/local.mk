libop_libop_a_SOURCES += \
	libop/base/address.h \
	libop/base/clock.h \
	libop/base/command_line.cpp \
	libop/base/command_line.h \
	libop/base/command_manual.cpp \
	libop/base/command_manual.h \
	libop/base/content_hash.cpp \
	libop/base/content_hash.h \
	libop/base/directory.cpp \
	libop/base/directory.h \
	libop/base/error.cpp \
	libop/base/error.h \
	libop/base/file_io.cpp \
	libop/base/file_io.h \
	libop/base/file_stamp.h \
	libop/base/progress.cpp \
	libop/base/progress.h \
	libop/base/real_path.h \
	libop/base/shell_word.h \
	libop/base/text.cpp \
	libop/base/text.h \
	libop/base/tool.cpp \
	libop/base/tool.h \
	libop/base/unique_fd.h
