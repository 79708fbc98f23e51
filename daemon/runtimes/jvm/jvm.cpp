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

class HotSpot : public LanguageRuntime {
public:
    HotSpot(Host& host, std::uint32_t pid, const Mapping& mapping)
        : host_(&host), pid_(pid), library_{mapping.start, mapping.end, mapping.offset, mapping.image} {}

    bool has_generated(const Sample& sample, RuntimeAddress address) override {
        if (sample.task.pid != pid_) {
            return false;  // A child that has yet to exec.
        }
        if (!code_ && sample.time > tried_at_ && tries_left_ > 0) {
            connect(sample);
        }
        return code_ && code_->layout().heap_at(address.value) != nullptr;
    }

    void name(const Sample& sample, const UserFrame& native, std::vector<UserFrame>& frames) override {
        code_->name(sample, code_->blob_at(sample, native.address.value), native.address.value, native,
                    frames);
    }

    Failure step(const Sample& sample, const UserFrame& native, FrameCursor& cursor,
                 std::vector<UserFrame>& frames) override {
        const HotSpotStep::Context context{code_.get(), &sample, &native, &cursor, &frames};
        return own_machine == EM_AARCH64 ? step_in_arm64_hotspot(context) : step_in_x86_hotspot(context);
    }

private:
    /// At the first sample in generated code. The JVM may still be starting.
    void connect(const Sample& sample) {
        --tries_left_;
        tried_at_ = record_clock_now();
        const SymbolAddresses symbols = host_->with_elf(
            library_.image, [start = library_.start, offset = library_.offset](const ElfFile& image) {
                return find_vm_symbols(image, start, offset);
            });
        std::optional<VmLayout> layout =
            host_->with_memory(sample.task, [symbols](const ProcessMemory& memory) {
                return read_vm_layout(memory, VmTables::read(memory, symbols));
            });
        if (layout) {
            code_ = std::make_unique<VmCode>(*host_, std::make_shared<const VmLayout>(std::move(*layout)),
                                             host_->read_user(pid_));
        }
    }

    Host* host_;
    std::uint32_t pid_;
    Mapping library_;
    std::unique_ptr<VmCode> code_;
    Nanoseconds tried_at_ = 0;
    int tries_left_ = 20;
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
