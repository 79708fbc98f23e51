#include "daemon/runtimes/jvm/jvm.h"

#include "daemon/runtimes/jvm/hotspot_step.h"
#include "libop/base/text.h"
#include "libop/elf/exported_symbols.h"

namespace op {
namespace {

using SymbolAddresses = std::map<std::string, std::uint64_t>;

/// Empty unless `mapping` is the code of a HotSpot for this machine.
SymbolAddresses find_vm_symbols(const ElfFile& image, RuntimeAddress mapped_at, FileOffset offset) {
    const ExportedSymbols symbols(image);
    const ElfAddress code = symbols["JNI_CreateJavaVM"].start;
    const std::uint64_t bias =
        mapped_at.value + (image.offset_of(code).value_or(offset) - offset) - code.value;
    SymbolAddresses addresses;
    for (const std::string& name : VmTables::symbol_names()) {
        if (image.machine() != own_machine || symbols[name].size == 0) {
            return {};
        }
        addresses[name] = bias + symbols[name].start.value;
    }
    return addresses;
}

/// A JVM does not survive a fork, but a program that has loaded the library may fork and then start one.
class HotSpot : public LanguageRuntime {
public:
    HotSpot(Host& host, std::uint32_t pid, const Mapping& mapping)
        : host_(&host), loader_(pid), library_{mapping.start, mapping.end, mapping.offset, mapping.image} {}

    bool has_generated(const Sample& sample, RuntimeAddress address) override {
        if (const auto own = processes_.find(loader_);
            sample.task.pid != loader_ && own != processes_.end() && own->second.code) {
            return false;  // A child that has yet to exec.
        }
        const auto [entry, is_new] = processes_.try_emplace(sample.task.pid);
        Process& process = entry->second;
        process.sampled_at = sample.time;
        if (is_new) {
            std::erase_if(processes_, [&](const auto& other) {
                return other.first != loader_ && other.second.sampled_at + minute < sample.time;
            });
        }
        if (!process.code && sample.time > process.next_try) {
            connect(sample, process);
        }
        return process.code && process.code->layout().heap_at(address.value) != nullptr;
    }

    void name(const Sample& sample, const UserFrame& native, std::vector<UserFrame>& frames) override {
        VmCode& code = *processes_.at(sample.task.pid).code;
        code.name(sample, code.blob_at(sample, native.address.value), native.address.value, native, frames);
    }

    Failure step(const Sample& sample, const UserFrame& native, FrameCursor& cursor,
                 std::vector<UserFrame>& frames) override {
        const HotSpotStep::Context context{processes_.at(sample.task.pid).code.get(), &sample, &native,
                                           &cursor, &frames};
        return own_machine == EM_AARCH64 ? step_in_arm64_hotspot(context) : step_in_x86_hotspot(context);
    }

private:
    struct Process {
        std::unique_ptr<VmCode> code;
        Nanoseconds sampled_at = 0;
        Nanoseconds next_try = 0;
        unsigned tries = 0;
    };

    /// At a sample in anonymous code. The JVM may still be starting, or the code may be another's.
    void connect(const Sample& sample, Process& process) const {
        const TaskRef task = sample.task;
        constexpr unsigned quick_tries = 20;
        // An imported sample's time is on another clock.
        process.next_try =
            std::max(sample.time, record_clock_now()) + (++process.tries < quick_tries ? 0 : 5 * second);
        const SymbolAddresses symbols = host_->with_elf(
            library_.image, [start = library_.start, offset = library_.offset](const ElfFile& image) {
                return find_vm_symbols(image, start, offset);
            });
        std::optional<VmLayout> layout = host_->with_memory(task, [symbols](const ProcessMemory& memory) {
            return read_vm_layout(memory, VmTables::read(memory, symbols));
        });
        if (layout) {
            process.code = std::make_unique<VmCode>(
                *host_, std::make_shared<const VmLayout>(std::move(*layout)), host_->read_user(task.pid));
        }
    }

    Host* host_;
    std::uint32_t loader_;
    Mapping library_;
    std::map<std::uint32_t, Process> processes_;
};

class JvmFinder : public RuntimeFinder {
public:
    explicit JvmFinder(Host& host) : host_(&host) {}

    std::shared_ptr<LanguageRuntime> attach(TaskRef task, const Mapping& mapping,
                                            bool /*is_program*/) override {
        return base_name(mapping.image->info.path) == "libjvm.so"
                   ? std::make_shared<HotSpot>(*host_, task.pid, mapping)
                   : nullptr;
    }

private:
    Host* host_;
};

}  // namespace

std::unique_ptr<RuntimeFinder> make_jvm_finder(Host& host) {
    return std::make_unique<JvmFinder>(host);
}

}  // namespace op
