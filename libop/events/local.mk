libop_libop_a_SOURCES += \
	libop/events/event_catalog.cpp \
	libop/events/event_catalog.h \
	libop/events/event_plan.cpp \
	libop/events/event_plan.h \
	libop/events/event_spec.cpp \
	libop/events/event_spec.h \
	libop/events/machine.cpp \
	libop/events/machine.h
