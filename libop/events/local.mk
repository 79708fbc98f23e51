libop_libop_a_SOURCES += \
	libop/events/core_kinds.cpp \
	libop/events/core_kinds.h \
	libop/events/event_catalog.cpp \
	libop/events/event_catalog.h \
	libop/events/event_names.cpp \
	libop/events/event_names.h \
	libop/events/event_plan.cpp \
	libop/events/event_plan.h \
	libop/events/event_spec.cpp \
	libop/events/event_spec.h \
	libop/events/event_type.h \
	libop/events/machine.cpp \
	libop/events/machine.h \
	libop/events/native_events.cpp \
	libop/events/native_events.h
