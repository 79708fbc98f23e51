EXTRA_DIST += doc/comparing.md doc/damage.md doc/exports.md doc/html.md doc/html.png doc/limits.md doc/migrating.md
EXTRA_DIST += doc/faults.md
EXTRA_DIST += doc/lossless.md doc/retention.md doc/security.md doc/streaming.md

doc_DATA = README.md
manualdir = $(docdir)/doc
manual_DATA = $(filter doc/%.md doc/%.png,$(EXTRA_DIST))

# Each command prints its own man page and bash completion, from its table of options.
man1_MANS = $(bin_PROGRAMS:=.1)
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = $(bin_PROGRAMS:=.bash)
CLEANFILES += $(man1_MANS) $(bashcompletion_DATA)

$(man1_MANS): %.1: %
	$(AM_V_GEN)./$< --print-man-page='$(sort $(notdir $(bin_PROGRAMS)))' >$@.new && mv $@.new $@

$(bashcompletion_DATA): %.bash: %
	$(AM_V_GEN)./$< --print-completion >$@.new && mv $@.new $@
