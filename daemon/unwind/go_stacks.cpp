#include "daemon/unwind/go_stacks.h"

#include "libop/elf/byte_cursor.h"

namespace op {
namespace {

constexpr char call_opcode = '\xe8';
constexpr std::size_t call_size = 5;

/// Where the four bytes at `at` lead, as a distance from their end. `code` starts at `start`.
ElfAddress relative_target(std::string_view code, ElfAddress start, std::size_t at) {
    return start + at + 4 + ByteCursor(code.substr(at)).signed_number(4);
}

const GoFrames::Function* function_called_before(const GoFrames& go, const CodeReader& code,
                                                 ElfAddress return_address) {
    const ElfAddress start{return_address.value - call_size};
    const std::string call = code.bytes_at(start, call_size);
    const ElfAddress target = call.starts_with(call_opcode) ? relative_target(call, start, 1) : ElfAddress{};
    const GoFrames::Function* function = go.find(target);
    return function != nullptr && function->start == target ? function : nullptr;
}

}  // namespace

FrameRule go_rule(const GoFrames& go, const Architecture& architecture, const CodeReader& code,
                  ElfAddress address, Arrival arrival) {
    using Role = GoFrames::Role;
    const GoFrames::Function& function = *go.find(address);
    const std::optional<std::uint32_t> size = go.frame_size(function, address);
    if (function.role == Role::outermost ||
        (function.role == Role::enters_scheduler && arrival == Arrival::call)) {
        return {.kind = FrameRule::Kind::outermost};
    }
    if (!size || *size > INT32_MAX / 2) {
        return {};
    }
    // On arm64 the return address is at the bottom of the frame, and the frame pointer just below that.
    const std::uint32_t pushed_by_call = architecture.has_link_register ? 0 : architecture.word;
    FrameRule rule{.kind = FrameRule::Kind::offsets,
                   .cfa_register = reg::stack_pointer,
                   .cfa_offset = static_cast<std::int32_t>(*size + pushed_by_call),
                   .return_at = architecture.has_link_register ? *size : pushed_by_call};
    if (*size != 0 && architecture.word == 8) {
        rule.has_frame_record = true;
        rule.saved_mask = frame_pointer_rule(8).saved_mask;
        rule.saved_at = frame_pointer_rule(8).saved_at;
    }
    if (function.role == Role::injected) {  // On arm64 it has more on the stack than its table says.
        return architecture.has_link_register ? FrameRule{} : rule;
    }
    if (function.role == Role::plain || address == function.start ||
        (arrival == Arrival::interrupted && architecture.is_return(code, address))) {
        return rule;
    }
    constexpr std::uint64_t longest_prologue = 16;
    if (rule.has_frame_record && address - function.start < longest_prologue) {
        return rule;
    }
    if (function.role == Role::calls_on_system_stack) {
        rule.kind = FrameRule::Kind::go_calls_on_system_stack;
    } else if (function.role == Role::grows_stack) {
        rule.kind = FrameRule::Kind::go_grows_stack;
    } else if (function.role == Role::writes_stack_pointer && rule.has_frame_record) {
        rule.kind = FrameRule::Kind::go_writes_stack_pointer;
    } else if (arrival == Arrival::system_call) {
        rule.evidence = Evidence::return_path;  // In clone(), the parent is on its own stack.
    } else {
        rule.kind = FrameRule::Kind::other_stack;
    }
    return rule;
}

std::optional<ElfAddress> find_go_call_site(const GoFrames& go, const CodeReader& code, ElfAddress callee,
                                            ElfAddress own, ElfAddress beyond_caller) {
    constexpr std::uint64_t max_function_size = 65536;
    const GoFrames::Function* switcher = go.find(own);
    const GoFrames::Function* closure = go.find(callee);
    const GoFrames::Function* caller = function_called_before(go, code, beyond_caller);
    if (caller == nullptr && closure != nullptr) {
        caller = go.find(closure->enclosing);
    }
    if (switcher == nullptr || caller == nullptr) {
        return std::nullopt;
    }
    // Of several calls, the right one comes next after the closure's address is taken.
    const std::string bytes = code.bytes_at(caller->start, std::min(caller->size, max_function_size));
    std::optional<ElfAddress> first;
    bool took_closure = false;
    for (std::size_t at = 0; at + call_size <= bytes.size(); ++at) {
        const ElfAddress target = relative_target(bytes, caller->start, at + 1);
        took_closure |= closure != nullptr && target == closure->start;
        if (bytes[at] == call_opcode && target == switcher->start) {
            const ElfAddress site = caller->start + at + call_size;
            if (took_closure) {
                return site;
            }
            first = first.value_or(site);
        }
    }
    return first;
}

}  // namespace op
