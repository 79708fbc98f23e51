// The kernel's own ELF file, which has the source lines and the code that /proc/kallsyms lacks.
#pragma once

#include "daemon/images/image.h"
#include "libop/symbols/kallsyms.h"

namespace op {

/// Empty if the kernel does not tell.
[[nodiscard]] std::string running_kernel_build_id();

/// Throws unless it is a readable ELF file.
void require_elf_kernel(const std::string& path);

/// Throws unless, besides, it has symbols and is the kernel with that build ID.
void require_running_kernel(const std::string& path, const std::string& build_id);

/// The image of `kernel`, with offsets that are the file's. It has the names from kallsyms too, for a report
/// that cannot have the file. Throws unless the file is shown to be that kernel.
[[nodiscard]] ImageRef vmlinux_image(const std::string& path, const std::string& build_id,
                                     const KernelUnit& kernel);

/// What to tell the user when one of those has thrown.
[[nodiscard]] std::string vmlinux_is_not_used(std::string_view reason);

}  // namespace op
