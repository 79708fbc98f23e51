# Sources are found by pattern, and those of one folder are compiled together in batches. Most of a small
# file's time goes on the library headers and templates that it shares with its neighbours.

# Files in a batch. It may be set on make's command line: 1 compiles each file alone.
BATCH_SIZE = 12

# $(call files,PATTERNS): the source files that match, relative to the top.
files = $(patsubst $(srcdir)/%,%,$(sort $(wildcard $(addprefix $(srcdir)/,$1))))

# $(call batch_objects,PATTERNS): the objects of the .cpp files that match, such as batches/libop-store-2.o.
batch_objects = $(foreach folder,$(sort $(dir $(call files,$1))),\
	$(call split_into_batches,batches/$(subst /,-,$(folder)),$(call in_folder,$(folder),$(call files,$1)),x))

in_folder = $(foreach file,$2,$(if $(filter $1,$(dir $(file))),$(file)))
first_batch = $(wordlist 1,$(BATCH_SIZE),$1)

# $(call split_into_batches,NAME,FILES,COUNTER): make has no arithmetic, so COUNTER has a word for each batch.
split_into_batches = $(if $(strip $2),$1$(words $3).o \
	$(eval $1$(words $3).cpp: members = $(call first_batch,$2)) \
	$(call split_into_batches,$1,$(filter-out $(call first_batch,$2),$2),$3 x))

# Checked every time, since a file may have come or gone, but written only if it differs.
batch_text = printf '\#include "%s"\n' $(members)
$(BATCH_OBJECTS:.o=.cpp): FORCE
	@$(batch_text) | cmp -s - $@ || { $(MKDIR_P) batches && $(batch_text) >$@; }

$(BATCH_OBJECTS): %.o: %.cpp | $(BUILT_SOURCES)
	$(AM_V_CXX)$(CXXCOMPILE) $(BATCH_CXXFLAGS) -MMD -MP -c -o $@ $<
$(eval -include $(wildcard $(BATCH_OBJECTS:.o=.d)))

# So that the object of a file that has gone leaves its archive.
batches/objects: FORCE
	@echo $(BATCH_OBJECTS) | cmp -s - $@ || { $(MKDIR_P) batches && echo $(BATCH_OBJECTS) >$@; }

$(BATCH_ARCHIVES): batches/objects
	@$(MKDIR_P) $(@D) && rm -f $@
	$(AM_V_GEN)$(AR) crs $@ $(filter %.o,$^)

# In a batch, a file may lean on what its neighbours include.
include_checks = $(addprefix check-includes-of-,$(call files,daemon/*/*.cpp daemon/*/*/*.cpp libop/*/*.cpp pp/*/*.cpp \
	tests/unit/*.cpp tests/unit/*/*.cpp tests/unit/*/*/*.cpp))
check-includes: $(include_checks)
$(include_checks): check-includes-of-%: $(BUILT_SOURCES)
	@$(CXXCOMPILE) -fsyntax-only $(srcdir)/$*

.PHONY: FORCE check-includes $(include_checks) clean-batches
clean-batches:
	rm -rf batches $(BATCH_ARCHIVES)
