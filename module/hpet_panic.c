// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Checks whether the kernel is set to panic on an unclaimed NMI.
 *
 * The variables are not exported to modules, so this reads their sysctl files. It mounts its own procfs, as
 * the recorder's may be hidden or replaced.
 */
#include "opkin.h"

#include <linux/file.h>
#include <linux/mount.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 14, 0)
#define file_open_root_mnt(mount, ...) file_open_root((mount)->mnt_root, mount, __VA_ARGS__)
#endif

/* panic_on_io_nmi does not matter: it applies only to NMIs that the chipset flags as I/O errors. */
static struct setting {
	const char *path;
	struct file *file;
} settings[] = { { "sys/kernel/unknown_nmi_panic" }, { "sys/kernel/panic_on_unrecovered_nmi" } };

static int open_files(struct vfsmount *proc)
{
	for (struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		struct file *file = file_open_root_mnt(proc, setting->path, O_RDONLY, 0);

		if (IS_ERR(file))
			return PTR_ERR(file);
		setting->file = file;
	}
	return 0;
}

int opkin_panic_settings_open(struct opkin_config *config)
{
	struct file_system_type *type = get_fs_type("proc"); /* Built in, so there is no reference to put. */
	struct vfsmount *proc = type ? kern_mount(type) : ERR_PTR(-ENODEV);
	int error = PTR_ERR_OR_ZERO(proc);

	if (!error) {
		error = open_files(proc);
		kern_unmount(proc);
	}
	if (error)
		return opkin_refuse(config, -ENODEV,
				    "whether an unknown NMI would panic the kernel cannot be read (error %d)",
				    -error);
	return 0;
}

void opkin_panic_settings_close(void)
{
	for (struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		if (setting->file)
			fput(setting->file);
		setting->file = NULL;
	}
}

bool opkin_unknown_nmi_panics(char *reason, size_t size)
{
	for (struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings); setting++) {
		char value[16] = "";
		loff_t position = 0;
		bool is_read = kernel_read(setting->file, value, sizeof(value) - 1, &position) > 0;

		if (!sysfs_streq(value, "0")) {
			snprintf(reason, size, "kernel.%s %s, so a stray NMI could panic the machine",
				 kbasename(setting->path), is_read ? "is set" : "cannot be read");
			return true;
		}
	}
	return false;
}
