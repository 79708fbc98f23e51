bpf_objects = module/bpf/task_events.bpf.o module/bpf/waits.bpf.o
bpf_bytes = module/bpf/task_events.bytes module/bpf/waits.bytes
EXTRA_DIST += module/.clang-format $(call files,module/bpf/*.[ch])

# The daemon includes each compiled BPF program as a list of bytes.
BUILT_SOURCES += $(bpf_bytes)
CLEANFILES += $(bpf_bytes) $(bpf_objects)

# Newer versions of the instruction set have atomics that Linux 5.10 rejects.
$(bpf_objects): %.o: %.c $(call files,module/bpf/*.h) $(call files,module/opkin_*.h)
	@$(MKDIR_P) module/bpf
	$(AM_V_GEN)$(BPF_CC) -target bpf -mcpu=v2 -O2 -g -fdebug-compilation-dir=. -Wall -Werror -I$(srcdir) $(BPF_CFLAGS) \
		$$($(CXX) -dumpmachine | sed -n 's/^aarch64.*/-DOPKIN_ARM64/p') \
		-idirafter /usr/include/$$(cc -print-multiarch) -c $< -o $@

$(bpf_bytes): %.bytes: %.bpf.o
	$(AM_V_GEN)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# opkin.ko is built only on request, by the kernel's own build system.
MODULE_FILES = module/Kbuild module/arm64.c module/config.c module/counters.c module/device.c module/family.c \
	module/hpet_comparator.c module/hpet_nmi.c module/hpet_panic.c module/hpet_source.c module/opkin.h \
	module/opkin_device.h module/opkin_period.h module/opkin_python.h module/opkin_python_walk.h \
	module/opkin_records.h module/opkin_stack_pages.h module/python.c module/ring.c module/sample.c \
	module/session.c module/tasks.c module/x86.c
EXTRA_DIST += $(MODULE_FILES) module/dkms.conf
CLEANFILES += module/*.ko module/*.o module/*.mod module/*.mod.c module/.*.cmd module/.*.o module/Module.symvers \
	module/modules.order

# These may be set on make's command line.
KDIR = /lib/modules/$(shell uname -r)/build
MODULE_FLAGS =

.PHONY: module install-module install-dkms clean-module-links
module:
	@test -e "$(KDIR)/Makefile" || { echo "There are no kernel headers in $(KDIR)." >&2; \
		echo "  Run 'apt-get install linux-headers-$$(uname -r)', or give their folder as KDIR=." >&2; exit 1; }
	@$(MKDIR_P) module
	@for file in $(MODULE_FILES); do test -e $$file || ln -sf "$(abs_srcdir)/$$file" $$file; done
	+MAKEFLAGS= $(MAKE) -C "$(KDIR)" M="$(abs_builddir)/module" $(MODULE_FLAGS) modules

# It goes where the kernel that it was built for will look.
install-module:
	@test -e module/opkin.ko -a "$(origin KDIR)" = file || $(MAKE) $(AM_MAKEFLAGS) module
	release=$$(tr '\0' '\n' <module/opkin.ko | sed -n 's/^vermagic=\([^ ]*\).*/\1/p') && \
	root="$(DESTDIR)$(INSTALL_MOD_PATH)" && \
	$(INSTALL_DATA) -D module/opkin.ko "$$root/lib/modules/$$release/updates/opkin.ko" && \
	PATH="$$PATH:/sbin:/usr/sbin" depmod -b "$${root:-/}" "$$release"

# DKMS looks in /usr/src whatever the prefix.
install-dkms:
	$(INSTALL_DATA) -D -t "$(DESTDIR)/usr/src/$(PACKAGE)-$(VERSION)" \
		$(addprefix $(srcdir)/,$(MODULE_FILES) module/dkms.conf)

clean-module-links:
	for file in $(MODULE_FILES); do test ! -L $$file || rm -f $$file; done
