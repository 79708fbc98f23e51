# The unit tests' program. Each folder's sources are compiled as one batch, unoptimized: to parse the same
# headers again for each file, or to optimize, would take far longer than the tests do.
if SANITIZED
# Nothing else of such a build is needed, so what is tested comes in batches too.
batched_sources = $(UNIT_TESTS) $(daemon_libdaemon_a_SOURCES) $(libop_libop_a_SOURCES) \
	$(pp_libannotate_a_SOURCES) $(pp_libpp_a_SOURCES)
unit_libraries = $(filter-out %.a,$(UNIT_TESTED) $(LIBOP))
else
batched_sources = $(UNIT_TESTS)
unit_libraries = $(UNIT_TESTED) $(LIBOP)
endif

batch_of = $(patsubst %/,batches/%.cpp,$(dir $1))
batches = $(sort $(call batch_of,$(filter %.cpp,$(batched_sources))))
sources_in_batch = $(foreach source,$(filter %.cpp,$(batched_sources)),$(if $(filter $1,$(call batch_of,$(source))),$(source)))
batch_objects = $(batches:.cpp=.o)

$(batches): Makefile
	@$(MKDIR_P) $(@D)
	@printf '#include "%s"\n' $(call sources_in_batch,$@) >$@

$(batch_objects): %.o: %.cpp
	$(AM_V_CXX)$(CXXCOMPILE) -O0 -Wno-subobject-linkage -MMD -MP -c -o $@ $<
$(eval -include $(wildcard $(batches:.cpp=.d)))

tests/unit/unit-tests: $(batch_objects) $(filter %.a,$(unit_libraries))
	@$(MKDIR_P) $(@D)
	$(AM_V_CXXLD)$(CXXLINK) $(batch_objects) $(unit_libraries) $(CPPUNIT_LIBS) -lrapidcheck

.PHONY: unit-tests clean-unit-tests
unit-tests: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/unit/unit-tests

clean-unit-tests:
	rm -rf batches tests/unit/unit-tests
