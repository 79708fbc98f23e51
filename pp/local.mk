# Apart, so that a linker cannot take a template instance from it and make opreport need Capstone.
noinst_LIBRARIES += pp/libannotate.a
pp_libannotate_a_SOURCES = \
	pp/annotate/annotate_command.cpp \
	pp/annotate/annotate_command.h \
	pp/annotate/annotate_options.cpp \
	pp/annotate/annotate_options.h \
	pp/annotate/appearance.cpp \
	pp/annotate/appearance.h \
	pp/annotate/assembly_listing.cpp \
	pp/annotate/assembly_listing.h \
	pp/annotate/banner.cpp \
	pp/annotate/banner.h \
	pp/annotate/decoder.cpp \
	pp/annotate/decoder.h \
	pp/annotate/disassembly.cpp \
	pp/annotate/disassembly.h \
	pp/annotate/file_filter.h \
	pp/annotate/function_listing.cpp \
	pp/annotate/function_listing.h \
	pp/annotate/instruction_length.cpp \
	pp/annotate/instruction_length.h \
	pp/annotate/layout.cpp \
	pp/annotate/layout.h \
	pp/annotate/omissions.cpp \
	pp/annotate/omissions.h \
	pp/annotate/output_tree.cpp \
	pp/annotate/output_tree.h \
	pp/annotate/source_files.cpp \
	pp/annotate/source_files.h \
	pp/annotate/source_listing.cpp \
	pp/annotate/source_listing.h \
	pp/annotate/target_names.cpp \
	pp/annotate/target_names.h

noinst_LIBRARIES += pp/libpp.a
pp_libpp_a_SOURCES = \
	pp/diff/comparability.cpp \
	pp/diff/comparability.h \
	pp/diff/diff_flames.cpp \
	pp/diff/diff_flames.h \
	pp/diff/diff_options.cpp \
	pp/diff/diff_options.h \
	pp/diff/diff_report.cpp \
	pp/diff/diff_report.h \
	pp/diff/difference.cpp \
	pp/diff/difference.h \
	pp/diff/noise.cpp \
	pp/diff/noise.h \
	pp/export/callgrind_file.cpp \
	pp/export/callgrind_file.h \
	pp/export/csv_report.cpp \
	pp/export/csv_report.h \
	pp/export/export_parts.cpp \
	pp/export/export_parts.h \
	pp/export/flame_graph.cpp \
	pp/export/flame_graph.h \
	pp/export/gmon_file.cpp \
	pp/export/gmon_file.h \
	pp/export/gprof_command.cpp \
	pp/export/gprof_command.h \
	pp/export/html_page.cpp \
	pp/export/html_page.h \
	pp/export/page_sources.cpp \
	pp/export/page_sources.h \
	pp/export/page_stacks.cpp \
	pp/export/page_stacks.h \
	pp/export/pprof_file.cpp \
	pp/export/pprof_file.h \
	pp/export/speedscope_file.cpp \
	pp/export/speedscope_file.h \
	pp/export/svg_report.cpp \
	pp/export/svg_report.h \
	pp/query/classes.cpp \
	pp/query/classes.h \
	pp/query/comparison.cpp \
	pp/query/comparison.h \
	pp/query/diagnosis.cpp \
	pp/query/diagnosis.h \
	pp/query/family.cpp \
	pp/query/family.h \
	pp/query/flat_map.h \
	pp/query/heap.cpp \
	pp/query/heap.h \
	pp/query/image_names.cpp \
	pp/query/image_names.h \
	pp/query/in_order.cpp \
	pp/query/in_order.h \
	pp/query/matching.cpp \
	pp/query/matching.h \
	pp/query/packed_counts.h \
	pp/query/path_pattern.cpp \
	pp/query/path_pattern.h \
	pp/query/places.cpp \
	pp/query/places.h \
	pp/query/profile.cpp \
	pp/query/profile.h \
	pp/query/query.cpp \
	pp/query/query.h \
	pp/query/query_options.cpp \
	pp/query/query_options.h \
	pp/query/selection.cpp \
	pp/query/selection.h \
	pp/query/session_search.cpp \
	pp/query/session_search.h \
	pp/query/specification.cpp \
	pp/query/specification.h \
	pp/query/stacks.cpp \
	pp/query/stacks.h \
	pp/query/symbol_pattern.cpp \
	pp/query/symbol_pattern.h \
	pp/query/tally.cpp \
	pp/query/tally.h \
	pp/query/task_selection.cpp \
	pp/query/task_selection.h \
	pp/query/text_table.h \
	pp/query/time_selection.cpp \
	pp/query/time_selection.h \
	pp/query/timeline.cpp \
	pp/query/timeline.h \
	pp/query/typed_time.cpp \
	pp/query/typed_time.h \
	pp/report/call_tree.cpp \
	pp/report/call_tree.h \
	pp/report/fields.cpp \
	pp/report/fields.h \
	pp/report/format_rules.cpp \
	pp/report/format_rules.h \
	pp/report/formats.cpp \
	pp/report/formats.h \
	pp/report/function_list.cpp \
	pp/report/function_list.h \
	pp/report/function_tree.cpp \
	pp/report/function_tree.h \
	pp/report/image_summary.cpp \
	pp/report/image_summary.h \
	pp/report/json_report.cpp \
	pp/report/json_report.h \
	pp/report/json_writer.h \
	pp/report/key_sort.cpp \
	pp/report/key_sort.h \
	pp/report/output.cpp \
	pp/report/output.h \
	pp/report/plain_text.h \
	pp/report/report_command.cpp \
	pp/report/report_command.h \
	pp/report/report_options.cpp \
	pp/report/report_options.h \
	pp/report/rows.cpp \
	pp/report/rows.h \
	pp/report/sorted_rows.cpp \
	pp/report/sorted_rows.h \
	pp/report/stats_report.cpp \
	pp/report/stats_report.h \
	pp/report/task_tree.cpp \
	pp/report/task_tree.h \
	pp/report/terminal.cpp \
	pp/report/terminal.h \
	pp/report/text_parts.cpp \
	pp/report/text_parts.h \
	pp/report/tree_lines.cpp \
	pp/report/tree_lines.h \
	pp/report/xml_report.cpp \
	pp/report/xml_report.h \
	pp/report/xml_writer.cpp \
	pp/report/xml_writer.h \
	pp/source/source_reader.cpp \
	pp/source/source_reader.h \
	pp/source/source_search.cpp \
	pp/source/source_search.h \
	pp/source/source_text.cpp \
	pp/source/source_text.h

bin_PROGRAMS += pp/opreport pp/opannotate
pp_opreport_SOURCES = pp/opreport.cpp
pp_opreport_LDADD = pp/libpp.a $(LIBOP)
pp_opannotate_SOURCES = pp/opannotate.cpp
pp_opannotate_LDADD = pp/libannotate.a pp/libpp.a $(LIBOP) $(CAPSTONE_LIBS)

bin_PROGRAMS += pp/opgprof
pp_opgprof_SOURCES = pp/opgprof.cpp
pp_opgprof_LDADD = pp/libpp.a $(LIBOP)

bin_PROGRAMS += pp/oparchive pp/opimport
pp_oparchive_SOURCES = \
	pp/archive/archive_command.cpp \
	pp/archive/archive_command.h \
	pp/archive/archive_tree.cpp \
	pp/archive/archive_tree.h \
	pp/archive/archiver.cpp \
	pp/archive/archiver.h \
	pp/archive/draft_session.h \
	pp/archive/row_chooser.cpp \
	pp/archive/row_chooser.h \
	pp/oparchive.cpp
pp_oparchive_LDADD = pp/libpp.a $(LIBOP)
pp_opimport_SOURCES = \
	pp/archive/import_command.cpp \
	pp/archive/import_command.h \
	pp/archive/import_lock.h \
	pp/archive/stream_command.cpp \
	pp/archive/stream_command.h \
	pp/opimport.cpp
pp_opimport_LDADD = pp/libpp.a $(LIBOP)

bin_PROGRAMS += pp/ophelp
pp_ophelp_SOURCES = \
	pp/help/help_command.cpp \
	pp/help/help_command.h \
	pp/ophelp.cpp
pp_ophelp_LDADD = pp/libpp.a $(LIBOP)

# The HTML report's viewer goes into opreport as one text. Its scripts share a scope, in this order.
PAGE_SCRIPT_FILES = \
	pp/export/page/profile.js \
	pp/export/page/parts.js \
	pp/export/page/row_list.js \
	pp/export/page/flame_tree.js \
	pp/export/page/flame_pane.js \
	pp/export/page/family_pane.js \
	pp/export/page/function_pane.js \
	pp/export/page/source_pane.js \
	pp/export/page/activity_pane.js \
	pp/export/page/page.js
PAGE_FILES = pp/export/page/page.html pp/export/page/page.css $(PAGE_SCRIPT_FILES)
EXTRA_DIST += $(PAGE_FILES)
BUILT_SOURCES += pp/export/page.text
CLEANFILES += pp/export/page.text

pp/export/page.text: $(PAGE_FILES)
	@$(MKDIR_P) pp/export
	$(AM_V_GEN)(cd $(srcdir) && sed -e '/^@STYLE@$$/r pp/export/page/page.css' \
		$(PAGE_SCRIPT_FILES:%=-e '/^@SCRIPT@$$/r %') -e '/^@[A-Z]*@$$/d' pp/export/page/page.html) | $(AS_TEXT) >$@

pp/export/html_page.$(OBJEXT): pp/export/page.text

EXTRA_DIST += pp/export/flame/flame.js
BUILT_SOURCES += pp/export/flame.text
CLEANFILES += pp/export/flame.text

pp/export/flame.text: pp/export/flame/flame.js
	@$(MKDIR_P) pp/export
	$(AM_V_GEN)cat $(srcdir)/pp/export/flame/flame.js | $(AS_TEXT) >$@

pp/export/flame_graph.$(OBJEXT): pp/export/flame.text
