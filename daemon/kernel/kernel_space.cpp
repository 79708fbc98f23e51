#include "daemon/kernel/kernel_space.h"

#include "daemon/kernel/vmlinux.h"
#include "daemon/records/records.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/events/machine.h"
#include "libop/images/image_store.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// Each module's name, size and address.
std::string module_layout(std::string_view modules) {
    std::string layout;
    for (const std::string_view line : split(modules, '\n')) {
        if (const std::vector<std::string_view> fields = split(line, ' '); fields.size() > 5) {
            layout += fmt::format("{} {} {}\n", fields[0], fields[1], fields[5]);
        }
    }
    return layout;
}

/// The idle loop, the cpuidle drivers and the hypervisors' ways to halt are all named like this.
bool is_idle_function(std::string_view name) {
    constexpr std::array words{"idle", "halt", "mwait", "hypercall_sched_op", "_irq_enable"};
    return std::ranges::any_of(words,
                               [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

ImageRef nameless_image(bool addresses_hidden) {
    MappedImage image;
    image.info = {.kind = ImageKind::kernel, .path = addresses_hidden ? kernel_image_name : "[kernel code]"};
    if (addresses_hidden) {
        image.problem =
            "/proc/kallsyms hides its addresses; that takes CAP_SYSLOG, and kernel.kptr_restrict below 2";
    } else {
        image.problem =
            "it is a trampoline, or a module or BPF program that was unloaded before it could be read";
    }
    return share_image(std::move(image));
}

}  // namespace

KernelSpace::KernelSpace(Reader read, std::string vmlinux)
    : read_(std::move(read)), vmlinux_(std::move(vmlinux)) {
    load(0);
    nameless_ = nameless_image(core_ == nullptr);
    if (core_ == nullptr && !vmlinux_.empty()) {
        vmlinux_problem_ = "--vmlinux is not used: the kernel's addresses are hidden from this user";
    }
}

KernelSpace::KernelSpace(KernelRange traps, std::vector<KernelRange> task_starts)
    : read_([](std::string_view) { return std::string(); }),
      nameless_(share_image({})),
      traps_(traps),
      task_starts_(std::move(task_starts)) {}

KernelSpace KernelSpace::of_running_kernel(const std::string& vmlinux) {
    // Reading kallsyms takes a tenth of a second, which is wasted if the kernel cannot be sampled. The
    // first question is the quicker: an event on a task may have to wait for every CPU.
    return KernelSpace(
        [wanted = may_sample_cpus() || may_sample_kernel()](std::string_view name) {
            return wanted ? read_file(fmt::format("/proc/{}", name)).value_or("") : "";
        },
        vmlinux);
}

ImageRef KernelSpace::image_of(const KernelUnit& unit) {
    if (unit.module.empty() && !vmlinux_.empty() && vmlinux_problem_.empty()) {
        try {
            return core_ != nullptr ? core_ : vmlinux_image(vmlinux_, running_kernel_build_id(), unit);
        } catch (const Error& error) {
            vmlinux_problem_ = vmlinux_is_not_used(error.what());
        }
    }
    MappedImage image;
    image.info = {.kind = ImageKind::kernel,
                  .path = unit.module.empty() ? kernel_image_name : fmt::format("[{}]", unit.module),
                  .load_address = unit.base};
    image.symbol_table = encode_symbols(unit.symbols);
    return share_image(std::move(image));
}

void KernelSpace::load(Nanoseconds since) {
    const std::string modules = read_("modules");
    modules_ = module_layout(modules);
    MappingSet space;
    function_starts_.clear();
    for (const KernelUnit& unit : parse_kallsyms(read_("kallsyms"), modules)) {
        ImageRef image = image_of(unit);
        // Where another module lay, samples from before now cannot be told from that one's.
        const Mapping* old = space_.find(unit.base);
        const bool is_same =
            old != nullptr && old->image->symbol_table == image->symbol_table && old->start == unit.base;
        image = is_same ? old->image : image;
        for (const KernelRange& range : unit.ranges) {
            const bool replaces = !is_same && space_.find(range.start) != nullptr;
            space.add({range.start, range.end, FileOffset{range.start - image->info.load_address}, image,
                       replaces ? since : 0});
        }
        if (own_machine == EM_AARCH64) {
            for (const Symbol& symbol : unit.symbols) {
                function_starts_.push_back(unit.base + symbol.start.value);
            }
        }
        if (unit.module.empty()) {
            core_ = image;
            roles_ = KernelRoles(unit);
            traps_ = unit.traps;
            task_starts_ = unit.task_starts;
        }
    }
    std::ranges::sort(function_starts_);
    space_ = std::move(space);
}

void KernelSpace::follow_changes(Nanoseconds time) {
    constexpr Nanoseconds interval = 50 * millisecond;
    if (core_ != nullptr && time >= checked_at_ + interval) {
        checked_at_ = time;
        bpf_programs_.refresh();
        if (module_layout(read_("modules")) != modules_) {
            load(record_clock_now());
        }
    }
}

bool KernelSpace::is_idle_code(RuntimeAddress address) {
    if (!idle_code_) {  // Few recordings ask.
        idle_code_.emplace();
        for (const KernelUnit& unit : parse_kallsyms(read_("kallsyms"), read_("modules"))) {
            for (const Symbol& symbol : unit.symbols) {
                if (const RuntimeAddress start = unit.base + symbol.start.value;
                    is_idle_function(symbol.name)) {
                    idle_code_->emplace(start + symbol.size, start);
                }
            }
        }
    }
    const auto function = idle_code_->upper_bound(address);
    return idle_code_->empty() || (function != idle_code_->end() && function->second <= address);
}

KernelEntry KernelSpace::entry_at(RuntimeAddress address) const {
    const auto has_it = [&](const KernelRange& range) {
        return address >= range.start && address < range.end;
    };
    if (traps_.end.value == 0) {
        return KernelEntry::unknown;
    }
    if (std::ranges::any_of(task_starts_, has_it)) {
        return KernelEntry::task_start;
    }
    return has_it(traps_) ? KernelEntry::trap : KernelEntry::none;
}

std::optional<RuntimeAddress> KernelSpace::caller_in_link(RuntimeAddress sampled, std::uint64_t link,
                                                          std::uint64_t first) const {
    // A signature replaces the top bits, which all of the kernel's code shares.
    constexpr std::uint64_t unsigned_bits = (std::uint64_t{1} << 39U) - 1;
    const RuntimeAddress caller{(link & unsigned_bits) | (sampled.value & ~unsigned_bits)};
    const auto function_of = [&](RuntimeAddress address) {
        return std::ranges::upper_bound(function_starts_, address);
    };
    // After a call of its own, the register leads back into the function itself.
    const bool is_missing = caller.value != first && space_.find(caller) != nullptr &&
                            function_of({caller.value - 1}) != function_of(sampled) &&
                            entry_at(sampled) == KernelEntry::none;
    return is_missing ? std::optional(caller) : std::nullopt;
}

ImageLocation KernelSpace::locate(RuntimeAddress address, Nanoseconds time) {
    const Mapping* mapping = space_.find(address);
    if (mapping == nullptr || mapping->image != core_) {
        follow_changes(time);
        mapping = space_.find(address);
        mapping = mapping != nullptr ? mapping : bpf_programs_.find(address);
    }
    if (mapping == nullptr || time < mapping->since) {
        return {&nameless_};
    }
    return {&mapping->image, mapping->offset_of(address), true};
}

}  // namespace op
