UNIT_FOLDERS = tests/unit tests/unit/* tests/unit/*/*
UNIT_OBJECTS := $(call batch_objects,$(UNIT_FOLDERS:=/*.cpp) $(FUZZ_TARGETS))
UNIT_TESTED = $(LIBDAEMON) pp/libannotate.a pp/libpp.a $(CAPSTONE_LIBS)
BATCH_OBJECTS += $(UNIT_OBJECTS)
EXTRA_DIST += $(call files,$(UNIT_FOLDERS:=/*.cpp) $(UNIT_FOLDERS:=/*.h) tests/unit/*.py)
CLEANFILES += tests/unit/unit-tests

# To optimize the tests would take far longer than they do.
$(UNIT_OBJECTS): BATCH_CXXFLAGS = -O0

.PHONY: unit-tests
unit-tests: tests/unit/unit-tests

tests/unit/unit-tests: $(UNIT_OBJECTS) $(filter %.a,$(UNIT_TESTED) $(LIBOP))
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(CXXLINK) $(UNIT_OBJECTS) $(UNIT_TESTED) $(LIBOP) $(CPPUNIT_LIBS) -lrapidcheck $(LIBS)
