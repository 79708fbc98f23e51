doc_DATA = CHANGELOG.md README.md

manualdir = $(docdir)/doc
dist_manual_DATA = \
	doc/architecture.md \
	doc/commands.md \
	doc/comparing.md \
	doc/events.md \
	doc/exports.md \
	doc/fleet.md \
	doc/format.md \
	doc/guide.md \
	doc/html.png \
	doc/installing.md \
	doc/migrating.md \
	doc/module.md \
	doc/names.md \
	doc/performance.md \
	doc/recording.md \
	doc/reports.md \
	doc/runtimes.md \
	doc/security.md \
	doc/testing.md \
	doc/troubleshooting.md \
	doc/view.md \
	doc/view.png \
	doc/waits.md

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
