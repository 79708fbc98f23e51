noinst_LIBRARIES += pp/libpp.a
pp_libpp_a_SOURCES = \
	pp/annotate/annotate_command.cpp \
	pp/annotate/annotate_command.h \
	pp/annotate/annotate_options.cpp \
	pp/annotate/annotate_options.h \
	pp/annotate/output_tree.cpp \
	pp/annotate/output_tree.h \
	pp/annotate/source_files.cpp \
	pp/annotate/source_files.h \
	pp/annotate/source_listing.cpp \
	pp/annotate/source_listing.h \
	pp/annotate/source_search.cpp \
	pp/annotate/source_search.h \
	pp/annotate/source_text.cpp \
	pp/annotate/source_text.h \
	pp/query/classes.cpp \
	pp/query/classes.h \
	pp/query/diagnosis.cpp \
	pp/query/diagnosis.h \
	pp/query/family.cpp \
	pp/query/family.h \
	pp/query/flat_map.h \
	pp/query/image_names.cpp \
	pp/query/image_names.h \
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
	pp/query/tally.cpp \
	pp/query/tally.h \
	pp/query/task_selection.cpp \
	pp/query/task_selection.h \
	pp/query/text_table.h \
	pp/report/fields.cpp \
	pp/report/fields.h \
	pp/report/function_list.cpp \
	pp/report/function_list.h \
	pp/report/image_summary.cpp \
	pp/report/image_summary.h \
	pp/report/json_report.cpp \
	pp/report/json_report.h \
	pp/report/json_writer.h \
	pp/report/output.cpp \
	pp/report/output.h \
	pp/report/report_command.cpp \
	pp/report/report_command.h \
	pp/report/report_options.cpp \
	pp/report/report_options.h \
	pp/report/rows.cpp \
	pp/report/rows.h \
	pp/report/stats_report.cpp \
	pp/report/stats_report.h \
	pp/report/task_tree.cpp \
	pp/report/task_tree.h \
	pp/report/text_parts.cpp \
	pp/report/text_parts.h \
	pp/report/tree_lines.cpp \
	pp/report/tree_lines.h

bin_PROGRAMS += pp/opreport pp/opannotate
pp_opreport_SOURCES = pp/opreport.cpp
pp_opreport_LDADD = pp/libpp.a $(LIBOP)
pp_opannotate_SOURCES = pp/opannotate.cpp
pp_opannotate_LDADD = pp/libpp.a $(LIBOP)
