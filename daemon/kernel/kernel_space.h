// The kernel's address space: the kernel itself, its modules and BPF programs, as images with their symbol
// tables.
#pragma once

#include "daemon/images/image.h"
#include "daemon/kernel/bpf_programs.h"
#include "daemon/kernel/kernel_roles.h"
#include "libop/symbols/kallsyms.h"

#include <functional>
#include <map>

namespace op {

inline constexpr const char* kernel_image_name = "kallsyms";  ///< As in OProfile.

struct ImageLocation {
    const ImageRef* image = nullptr;
    FileOffset offset;
    bool known = false;  ///< If not, the image stands for code that has no names.
};

/// The code at which a kernel stack can begin.
enum class KernelEntry : std::uint8_t { none, trap, task_start, unknown };

class KernelSpace {
public:
    /// Gives the text of "kallsyms" or "modules".
    using Reader = std::function<std::string(std::string_view name)>;

    /// `vmlinux` names the kernel's ELF file, if it is to be used.
    explicit KernelSpace(Reader read, std::string vmlinux = {});
    static KernelSpace of_running_kernel(const std::string& vmlinux);
    /// For a kernel that perf recorded, which has only the code that is put in mappings().
    KernelSpace(KernelRange traps, std::vector<KernelRange> task_starts);

    [[nodiscard]] MappingSet& mappings() { return space_; }

    /// Empty unless that file was named and cannot be used.
    [[nodiscard]] const std::string& vmlinux_problem() const { return vmlinux_problem_; }

    /// Valid until the next call.
    [[nodiscard]] ImageLocation locate(RuntimeAddress address, Nanoseconds time);

    /// Whether the idle task is only waiting when it is there; also if the kernel's symbols do not tell.
    [[nodiscard]] bool is_idle_code(RuntimeAddress address);

    /// Unknown if the kernel's symbols do not tell.
    [[nodiscard]] KernelEntry entry_at(RuntimeAddress address) const;

    /// On arm64 a function that has made no frame is missing from the kernel's walk, and so is its caller,
    /// which only the link register has. Gives that caller, if `link` is one. `first` is the walk's first.
    [[nodiscard]] std::optional<RuntimeAddress> caller_in_link(RuntimeAddress sampled, std::uint64_t link,
                                                               std::uint64_t first) const;

    [[nodiscard]] const KernelRoles& roles() const { return roles_; }

private:
    void load(Nanoseconds since);
    ImageRef image_of(const KernelUnit& unit);
    void follow_changes(Nanoseconds time);

    Reader read_;
    std::string vmlinux_;
    std::string vmlinux_problem_;
    MappingSet space_;
    BpfPrograms bpf_programs_;
    ImageRef core_;
    ImageRef nameless_;
    KernelRoles roles_;
    KernelRange traps_;
    std::vector<RuntimeAddress> function_starts_;  ///< Sorted. Only on arm64.
    std::vector<KernelRange> task_starts_;
    std::optional<std::map<RuntimeAddress, RuntimeAddress>>
        idle_code_;        ///< Each function's start, by its end.
    std::string modules_;  ///< As of the last load, without what changes in use.
    Nanoseconds checked_at_ = 0;
};

}  // namespace op
