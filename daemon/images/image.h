// What lies behind a mapping: a file, the vdso, kernel code or anonymous memory.
#pragma once

#include "daemon/images/image_file.h"
#include "libop/format/tables.h"

#include <memory>
#include <string>

namespace op {

struct JitProcess;

/// A mapping whose image has yet to be found.
struct MappingReport {
    CodeMapped mapped;
    Nanoseconds time = 0;
    bool is_from_proc = false;  ///< Then it may be far older than `time`.
};

/// It never changes once it is shared, so any thread may read it. It lives as long as something maps it.
struct MappedImage {
    ImageInfo info;
    std::shared_ptr<ImageFile> file;
    std::string symbol_table;     ///< For kernel code. Encoded for the image store.
    std::string problem;          ///< Why it has neither of those, as a clause.
    std::uint32_t mapped_by = 0;  ///< A pid through which its debug file may be found.
    /// Set if its file has not been looked for yet, or may yet be found. Its next sample tries again.
    std::optional<MappingReport> pending;

    std::string anonymous_name;                     ///< Such as "anon" or "[heap]".
    std::shared_ptr<const JitProcess> jit_process;  ///< For anonymous memory.

    /// Equal for the images of one file, however often it is opened. share_image() sets it.
    std::uint64_t identity = 0;

    [[nodiscard]] bool is_anonymous() const { return info.kind == ImageKind::anonymous; }
};

using ImageRef = std::shared_ptr<const MappedImage>;

[[nodiscard]] ImageRef share_image(MappedImage image);

[[nodiscard]] MappedImage anonymous_image(std::uint32_t pid, RuntimeAddress start, RuntimeAddress end,
                                          const std::string& name = "anon");

/// A runtime announces its jit-PID.dump by mapping it as code.
[[nodiscard]] bool is_jitdump_path(std::string_view path);

/// A page of the kernel's, which /proc lists in every process.
inline constexpr std::string_view vsyscall_name = "[vsyscall]";

inline constexpr const char* file_system_hung = "its file system did not answer";

}  // namespace op
