# One non-recursive build: each part has a local.mk.
AM_CPPFLAGS = -I$(srcdir) -DOPKIN_VERSION='"$(PACKAGE_VERSION)"' \
	$(BPF_CFLAGS) $(CAPSTONE_CFLAGS) $(CURL_CFLAGS) $(DW_CFLAGS) $(ELF_CFLAGS) $(FMT_CFLAGS) $(LZMA_CFLAGS) \
	$(NETTLE_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS)
# A command takes whole batches from the libraries, so the linker is left to drop what it does not call.
AM_CXXFLAGS = $(OPKIN_CXXFLAGS) -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections
AM_DEFAULT_SOURCE_EXT = .cpp
# Turns its input into a string literal.
AS_TEXT = od -An -v -to1 | sed 's/ /\\/g; s/.*/"&"/'

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
BATCH_ARCHIVES =
BATCH_OBJECTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE README.md bootstrap $(call files,scripts/*.sh scripts/*.xml)
EXTRA_DIST += .ci/layers .ci/lint .ci/run .ci/sparse .ci/tidy .clang-format .clang-tidy .flake8 .gitignore
# Not a local.mk, since those who repackage opkin replace this folder.
EXTRA_DIST += debian/changelog debian/clean debian/control debian/copyright debian/opkin-dkms.install \
	debian/opkin.default debian/opkin.install debian/opkin.postrm debian/opkin.prerm \
	debian/rules debian/source/format debian/source/lintian-overrides debian/source/options

include batches.mk
include libop/local.mk
include module/local.mk
include daemon/local.mk
include pp/local.mk
include doc/local.mk
include tests/local.mk

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = daemon/opkin.service pp/opkin-push.service
EXTRA_DIST += $(systemdunit_DATA:=.in)
CLEANFILES += $(systemdunit_DATA)

$(systemdunit_DATA): %: %.in Makefile
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)sed -e 's|@bindir[@]|$(subst $() ,\\x20,$(bindir))|' -e 's|@docdir[@]|$(subst $() ,%%20,$(docdir))|' \
		$< >$@

clean-local: clean-batches clean-module-links clean-tests

# For .ci/lint.
.PHONY: print-compile-flags
print-compile-flags:
	@$(MAKE) $(AM_MAKEFLAGS) $(BUILT_SOURCES) >&2
	@printf '%s\n' -std=c++20 $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) $(CPPFLAGS)
