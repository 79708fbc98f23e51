# The unit tests replay the corpus through these targets, and `make fuzz` links them with libFuzzer.
FUZZ_TARGETS = $(call files,tests/fuzz/*_targets.cpp tests/fuzz/target.cpp)
FUZZ_DRIVER = tests/fuzz/libfuzzer_main.cpp tests/fuzz/message_mutator.cpp
FUZZ_SUPPORT = tests/unit/support.cpp tests/unit/daemon/runtimes/python_walker.cpp tests/unit/daemon/runtimes/toy_jvm.cpp
EXTRA_DIST += $(call files,tests/fuzz/*.cpp tests/fuzz/*.h tests/fuzz/*.py) tests/fuzz/corpus tests/fuzz/run

# Compiled again, with coverage and sanitizers. What else they need comes from this build's libraries.
FUZZED = \
	daemon/settings/daemonrc_text.cpp \
	daemon/settings/setting_table.cpp \
	daemon/settings/setting_values.cpp \
	daemon/settings/settings.cpp \
	daemon/import/import_driver.cpp \
	daemon/import/import_plan.cpp \
	daemon/import/kernel_symbols.cpp \
	daemon/import/recorded_images.cpp \
	daemon/import/recorded_kernel.cpp \
	daemon/import/throttle_ledger.cpp \
	daemon/perf_data/existing_processes.cpp \
	daemon/perf_data/perf_file.cpp \
	daemon/perf_data/perf_header.cpp \
	daemon/perf_data/record_decoder.cpp \
	daemon/perf_data/record_reader.cpp \
	daemon/perf_data/recorded_events.cpp \
	daemon/perf_data/recorded_stack.cpp \
	daemon/perf_data/replay.cpp \
	daemon/perf_data/resource_guard.cpp \
	daemon/perf_data/sample_fields.cpp \
	daemon/perf_data/survey.cpp \
	daemon/perf_data/unmarked_execs.cpp \
	daemon/jit/jit_formats.cpp \
	daemon/jit/jitdump_lines.cpp \
	daemon/jit/jit_unwind_tables.cpp \
	daemon/runtimes/jvm/code_blob.cpp \
	daemon/runtimes/jvm/java_method.cpp \
	daemon/runtimes/jvm/vm_counters.cpp \
	daemon/runtimes/jvm/vm_layout.cpp \
	daemon/runtimes/jvm/vm_tables.cpp \
	daemon/runtimes/jvm/safepoints.cpp \
	daemon/runtimes/python/python_build.cpp \
	daemon/runtimes/python/python_code.cpp \
	daemon/runtimes/python/python_groups.cpp \
	daemon/unwind/dwarf_expression.cpp \
	daemon/unwind/frame_row.cpp \
	daemon/unwind/arm64.cpp \
	daemon/unwind/arm64_paths.cpp \
	daemon/unwind/frame_rule.cpp \
	daemon/unwind/x86.cpp \
	daemon/unwind/x86_paths.cpp \
	libop/go/go_frames.cpp \
	libop/go/go_table.cpp \
	libop/base/encoding.cpp \
	libop/base/quantity.cpp \
	libop/base/text.cpp \
	libop/elf/eh_frame.cpp \
	libop/elf/elf_file.cpp \
	libop/elf/elf_identity.cpp \
	libop/events/event_spec.cpp \
	libop/session/accounts.cpp \
	libop/format/block.cpp \
	libop/reader/damage_audit.cpp \
	libop/format/entries.cpp \
	libop/reader/directory_copy.cpp \
	libop/reader/directory_index.cpp \
	libop/format/frame_columns.cpp \
	libop/session/generated_code.cpp \
	libop/images/image_store.cpp \
	libop/oprofile/oprofile_file.cpp \
	libop/oprofile/oprofile_session.cpp \
	libop/reader/native_directory.cpp \
	libop/reader/hidden_frames.cpp \
	libop/reader/file_ranges.cpp \
	libop/reader/reading_budget.cpp \
	libop/reader/recorded_windows.cpp \
	libop/reader/recording_merger.cpp \
	libop/format/sample_block.cpp \
	libop/session/session.cpp \
	libop/reader/session_files.cpp \
	libop/reader/session_reader.cpp \
	libop/stream/stream_blocks.cpp \
	libop/stream/stream_import.cpp \
	libop/session/wall_span.cpp \
	libop/symbols/python_builtins.cpp \
	libop/symbols/kallsyms.cpp \
	libop/dwarf/line_program.cpp \
	pp/select/specification.cpp \
	pp/select/symbol_pattern.cpp \
	pp/select/time_selection.cpp \
	pp/select/typed_time.cpp

# These may be set on make's command line.
FUZZ_CXX = clang++-19
FUZZ_CXXFLAGS = -O1 -gline-tables-only
FUZZ_SECONDS = 30
FUZZ_ONLY =

fuzz_compiler = $(FUZZ_CXX) -std=c++20 -pthread -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	-fsanitize-ignorelist=$(srcdir)/tests/ubsan-ignorelist.txt
fuzz_objects = $(patsubst %.cpp,fuzzing/%.o,$(FUZZED) $(FUZZ_TARGETS) $(FUZZ_DRIVER) $(FUZZ_SUPPORT))

$(fuzz_objects): fuzzing/%.o: $(srcdir)/%.cpp
	@$(MKDIR_P) $(@D)
	$(AM_V_CXX)$(fuzz_compiler) $(AM_CPPFLAGS) $(CPPFLAGS) -D_GLIBCXX_ASSERTIONS -w $(FUZZ_CXXFLAGS) -MMD -MP -c -o $@ $<
$(eval -include $(wildcard fuzzing/*/*/*.d fuzzing/*/*/*/*.d fuzzing/*/*/*/*/*.d))

# The libraries' batches define the fuzzed functions too. The first definition, with coverage, is taken.
fuzzing/fuzzer: $(fuzz_objects) $(filter %.a,$(UNIT_TESTED) $(LIBOP))
	$(AM_V_CXXLD)$(fuzz_compiler) $(LDFLAGS) -Wl,--allow-multiple-definition -o $@ \
		$(filter %.o,$^) $(UNIT_TESTED) $(LIBOP) $(CPPUNIT_LIBS)

.PHONY: fuzz clean-fuzzer
fuzz: $(BUILT_SOURCES)
	@$(FUZZ_CXX) --version >/dev/null || \
		{ echo "Fuzzing needs clang. On Debian: apt-get install clang-19 libclang-rt-19-dev llvm" >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) fuzzing/fuzzer
	$(srcdir)/tests/fuzz/run fuzzing $(FUZZ_SECONDS) $(FUZZ_ONLY)

# What fuzzing has learnt and found stays until distclean.
clean-fuzzer:
	rm -rf fuzzing/fuzzer fuzzing/daemon fuzzing/libop fuzzing/pp fuzzing/tests
distclean-local:
	rm -rf fuzzing
