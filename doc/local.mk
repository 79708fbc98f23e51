doc_DATA = CHANGELOG.md README.md

manualdir = $(docdir)/doc
dist_manual_DATA = \
	doc/architecture.md \
	doc/commands.md \
	doc/format.md \
	doc/guide.md \
	doc/module.md \
	doc/performance.md \
	doc/security.md \
	doc/testing.md

topicsdir = $(manualdir)/topics
dist_topics_DATA = \
	doc/topics/accounting.md \
	doc/topics/annotating.md \
	doc/topics/comparing.md \
	doc/topics/events.md \
	doc/topics/exports.md \
	doc/topics/faults.md \
	doc/topics/html.png \
	doc/topics/installing.md \
	doc/topics/migrating.md \
	doc/topics/names.md \
	doc/topics/recording.md \
	doc/topics/reports.md \
	doc/topics/selecting.md \
	doc/topics/stacks.md \
	doc/topics/tasks.md

# Each command prints its own man page and bash completion, from its table of options.
man1_MANS = $(bin_PROGRAMS:=.1)
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = $(bin_PROGRAMS:=.bash)
CLEANFILES += $(man1_MANS) $(bashcompletion_DATA)

$(man1_MANS): %.1: %
	$(AM_V_GEN)./$< --print-man-page='$(sort $(notdir $(bin_PROGRAMS)))' >$@.new && \
		printf '.PP\nThe full manual is in\n%s\n' "$(docdir)" >>$@.new && mv $@.new $@

$(bashcompletion_DATA): %.bash: %
	$(AM_V_GEN)./$< --print-completion >$@.new && mv $@.new $@
