PP_OBJECTS := $(call batch_objects,$(filter-out pp/annotate/% pp/view/%,$(call files,pp/*/*.cpp)))
ANNOTATE_OBJECTS := $(call batch_objects,pp/annotate/*.cpp)
# ncurses has macros with common names, so the one file that includes it is compiled alone.
VIEW_OBJECTS := $(call batch_objects,$(filter-out pp/view/screen.cpp,$(call files,pp/view/*.cpp)))
BATCH_OBJECTS += $(PP_OBJECTS) $(ANNOTATE_OBJECTS) $(VIEW_OBJECTS)
BATCH_ARCHIVES += pp/libpp.a pp/libannotate.a pp/libview.a
EXTRA_DIST += $(call files,pp/*/*.cpp pp/*/*.h)

pp/libpp.a: $(PP_OBJECTS)
# Apart, so that a linker cannot take a template instance from it and make opreport need Capstone.
pp/libannotate.a: $(ANNOTATE_OBJECTS)
pp/libview.a: $(VIEW_OBJECTS)

bin_PROGRAMS += pp/opannotate pp/oparchive pp/opgprof pp/ophelp pp/opimport pp/oppush pp/opreport pp/optop
pp_opannotate_LDADD = pp/libannotate.a pp/libpp.a $(LIBOP) $(CAPSTONE_LIBS)
pp_oparchive_LDADD = pp/libpp.a $(LIBOP)
pp_opgprof_LDADD = pp/libpp.a $(LIBOP)
pp_ophelp_LDADD = pp/libpp.a $(LIBOP)
pp_opimport_LDADD = pp/libpp.a $(LIBOP)
pp_oppush_LDADD = pp/libpp.a $(LIBOP)
pp_opreport_LDADD = pp/libpp.a $(LIBOP)
pp_optop_SOURCES = pp/optop.cpp pp/view/screen.cpp
pp_optop_CPPFLAGS = $(AM_CPPFLAGS) $(NCURSES_CFLAGS)
pp_optop_LDADD = pp/libview.a pp/libannotate.a pp/libpp.a $(LIBOP) $(CAPSTONE_LIBS) $(NCURSES_LIBS)

# The HTML report's viewer goes into opreport as one text. Its scripts share a scope, in this order.
PAGE_SCRIPT_FILES = \
	pp/export/page/profile.js \
	pp/export/page/parts.js \
	pp/export/page/view.js \
	pp/export/page/search.js \
	pp/export/page/row_list.js \
	pp/export/page/call_tree.js \
	pp/export/page/flame_tree.js \
	pp/export/page/flame_pane.js \
	pp/export/page/family_pane.js \
	pp/export/page/function_pane.js \
	pp/export/page/source_pane.js \
	pp/export/page/task_times.js \
	pp/export/page/activity_pane.js \
	pp/export/page/lane_painter.js \
	pp/export/page/lanes_pane.js \
	pp/export/page/page.js
PAGE_FILES = pp/export/page/page.html pp/export/page/page.css $(PAGE_SCRIPT_FILES)
EXTRA_DIST += $(PAGE_FILES)
BUILT_SOURCES += pp/export/page.text
CLEANFILES += pp/export/page.text

pp/export/page.text: $(PAGE_FILES)
	@$(MKDIR_P) pp/export
	$(AM_V_GEN)(cd $(srcdir) && sed -e '/^@STYLE@$$/r pp/export/page/page.css' \
		$(PAGE_SCRIPT_FILES:%=-e '/^@SCRIPT@$$/r %') -e '/^@[A-Z]*@$$/d' pp/export/page/page.html) | $(AS_TEXT) >$@

EXTRA_DIST += pp/export/flame/flame.js
BUILT_SOURCES += pp/export/flame.text
CLEANFILES += pp/export/flame.text

pp/export/flame.text: pp/export/flame/flame.js
	@$(MKDIR_P) pp/export
	$(AM_V_GEN)cat $(srcdir)/pp/export/flame/flame.js | $(AS_TEXT) >$@
