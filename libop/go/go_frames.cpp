#include "libop/go/go_frames.h"

#include <map>

namespace op {
namespace {

GoFrames::Role role_of(const GoFunction& function) {
    using Role = GoFrames::Role;
    const std::string_view name = function.name;
    // Go's own tracebacks end at its signal handler, but there is a signal frame beyond.
    if (function.is_outermost) {
        return name == "runtime.sigtramp" ? Role::plain : Role::outermost;
    }
    if (!function.writes_stack_pointer) {
        return name == "runtime.asyncPreempt" || name == "runtime.sigpanic" ? Role::injected : Role::plain;
    }
    if (name == "runtime.systemstack" || name == "runtime.asmcgocall") {
        return Role::calls_on_system_stack;
    }
    if (name == "runtime.morestack") {
        return Role::grows_stack;
    }
    return name == "runtime.mcall" ? Role::enters_scheduler : Role::writes_stack_pointer;
}

}  // namespace

GoFrames::GoFrames(const GoTable& table) {
    const std::vector<GoFunction> all = table.functions();
    std::map<std::string_view, ElfAddress> in_runtime;
    for (const GoFunction& function : all) {
        if (function.name.starts_with("runtime")) {
            in_runtime.emplace(function.name, function.start);
        }
    }
    functions_.reserve(all.size());
    for (const GoFunction& function : all) {
        const std::string_view sizes = function.frame_sizes.bytes;
        if (sizes.empty()) {
            continue;
        }
        const std::size_t suffix = function.name.rfind(".func");
        const auto enclosing = suffix != std::string_view::npos
                                   ? in_runtime.find(function.name.substr(0, suffix))
                                   : in_runtime.end();
        functions_.push_back({{function.start, function.size},
                              enclosing != in_runtime.end() ? enclosing->second : ElfAddress{},
                              static_cast<std::uint32_t>(sizes_.size()),
                              static_cast<std::uint32_t>(sizes.size()),
                              role_of(function)});
        sizes_ += sizes;
        instruction_size_ = function.frame_sizes.instruction_size;
    }
}

std::optional<std::uint32_t> GoFrames::frame_size(const Function& function, ElfAddress address) const {
    const GoPcValues sizes{std::string_view(sizes_).substr(function.sizes_start, function.sizes_length),
                           instruction_size_};
    return sizes.at(address - function.start);
}

}  // namespace op
