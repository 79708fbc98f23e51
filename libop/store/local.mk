libop_libop_a_SOURCES += \
	libop/store/block.cpp \
	libop/store/block.h \
	libop/store/entries.cpp \
	libop/store/entries.h \
	libop/store/ids.h \
	libop/store/image_store.cpp \
	libop/store/image_store.h \
	libop/store/journal.cpp \
	libop/store/journal.h \
	libop/store/layout.h \
	libop/store/message.h \
	libop/store/recording.h \
	libop/store/recording_merger.cpp \
	libop/store/recording_merger.h \
	libop/store/sample_block.cpp \
	libop/store/sample_block.h \
	libop/store/separation.cpp \
	libop/store/separation.h \
	libop/store/session.cpp \
	libop/store/session.h \
	libop/store/session_reader.cpp \
	libop/store/session_reader.h \
	libop/store/session_writer.cpp \
	libop/store/session_writer.h \
	libop/store/tables.h \
	libop/store/window.h
