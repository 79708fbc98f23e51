#include "daemon/runtimes/jvm/hotspot_step.h"

namespace op {

Failure HotSpotStep::run() {
    const CodeBlob* blob = code_->blob_at(*sample_, address());
    if (address() == code_->layout().call_stub_return) {
        frames_->push_back(native_->running(code_->call_stub()));
        return cursor_->step(frame_pointer_rule(8));
    }
    if (blob == nullptr) {
        name(blob);
        return Counter::truncated_no_unwind_data;
    }
    if (blob->kind == CodeBlob::Kind::compiled) {
        return is_leaf_ ? step_interrupted_method(*blob) : step_calling_method(*blob);
    }
    return blob->kind == CodeBlob::Kind::interpreter ? step_interpreter(*blob) : step_stub(*blob);
}

bool HotSpotStep::has_java_callee() const {
    return !is_leaf_ && !frames_->empty() && frames_->back().function != nullptr &&
           frames_->back().function->file != "[jvm]";
}

bool HotSpotStep::follows_call(const CodeBlob& blob, std::uint64_t address) const {
    return is_after_call(blob, address) || std::ranges::count(blob.deopt_handlers, address) != 0;
}

bool HotSpotStep::is_return_address(std::uint64_t word) const {
    const std::uint64_t address = cursor_->stripped(word);
    const CodeBlob* blob = code_->blob_at(*sample_, address);
    return address == code_->layout().call_stub_return ||
           (blob != nullptr && (blob->kind == CodeBlob::Kind::interpreter || follows_call(*blob, address)));
}

bool HotSpotStep::try_caller(Caller caller) {
    caller.address = cursor_->stripped(caller.address);
    const CodeBlob* blob = code_->blob_at(*sample_, caller.address);
    if (blob == nullptr || !is_return_address(caller.address) || caller.stack_pointer - sp() > 4 * max_gap) {
        return false;
    }
    const bool is_compiled = blob->kind == CodeBlob::Kind::compiled;
    const std::uint64_t slot =
        is_compiled ? caller.stack_pointer + blob->frame_size - 8 : caller.frame_pointer + 8;
    if (slot < caller.stack_pointer || (is_compiled && caller.stack_pointer % call_alignment != 0) ||
        (caller.address != code_->layout().call_stub_return && !is_return_address(word_at(slot)))) {
        return false;
    }
    cursor_->set_stack_pointer(caller.stack_pointer);
    cursor_->set_frame_pointer(caller.frame_pointer);
    cursor_->return_to({caller.address});
    return true;
}

bool HotSpotStep::try_frame_of(std::uint64_t size) {
    return size >= 16 && try_caller({word_at(sp() + size - 8), sp() + size, word_at(sp() + size - 16)});
}

Failure HotSpotStep::step_by_size(std::uint64_t size) {
    FrameRule rule = frame_pointer_rule(8);
    rule.cfa_register = reg::stack_pointer;
    rule.cfa_offset = static_cast<std::int32_t>(size);
    return cursor_->step(rule);
}

Failure HotSpotStep::step_calling_method(const CodeBlob& blob) {
    if (!follows_call(blob, address())) {
        return Counter::truncated_bad_frame;
    }
    const bool is_deoptimized = std::ranges::count(blob.deopt_handlers, address()) != 0;
    code_->name(*sample_, &blob, is_deoptimized ? word_at(sp() + blob.original_address_slot) : address(),
                *native_, *frames_);
    return step_by_size(blob.frame_size + pushed_for_call(blob));
}

/// Compiled code uses the frame pointer as it likes, so that may still point to an outer frame.
bool HotSpotStep::has_own_frame_pointer() const {
    if (fp() - sp() > 8 * max_gap || (fp() - sp()) % 8 != 0) {
        return false;
    }
    for (std::uint64_t slot = sp(); slot < fp(); slot += 8) {
        if (is_return_address(word_at(slot))) {
            return false;
        }
    }
    return true;
}

Failure HotSpotStep::step_stub(const CodeBlob& blob) {
    if (has_java_callee()) {
        if (blob.function.name.find("pcall") == std::string::npos) {
            return Counter::truncated_other_stack;  // A virtual thread's outer frames may be in the heap.
        }
        name(&blob);  // C has called Java through the foreign function API.
        return cursor_->step(frame_pointer_rule(8));
    }
    name(&blob);
    if (is_leaf_ && blob.function.name.find("adapters") != std::string::npos) {
        return step_adapter();
    }
    if (is_leaf_ ? try_without_frame() : try_frame_of(blob.frame_size)) {
        return std::nullopt;
    }
    // x86's entry barrier pushes a marker before its frame pointer.
    if (word_at(fp() + 8) == UINT64_MAX && fp() - sp() < max_gap &&
        try_caller({word_at(fp() + 16), fp() + 24, word_at(fp())})) {
        return std::nullopt;
    }
    // One that calls C++ has a frame pointer of its own.
    if (!is_leaf_ && blob.frame_size == 0 && try_caller({word_at(fp() + 8), fp() + 16, word_at(fp())})) {
        return std::nullopt;
    }
    if (has_own_frame_pointer() && is_return_address(word_at(fp() + 8))) {
        return cursor_->step(frame_pointer_rule(8));
    }
    if (is_leaf_ && (try_frame_of(blob.frame_size) || try_frame_of(16))) {
        return std::nullopt;
    }
    return blob.function.name == "flush_icache_stub" ? step_by_size(8) : Counter::truncated_no_unwind_data;
}

/// A compiled caller's stack pointer is above the arguments that an adapter has put beneath it.
Failure HotSpotStep::leave_interpreted_frame(std::uint64_t sender_sp) {
    const Failure failure = cursor_->step(frame_pointer_rule(8));
    if (!failure && !cursor_->chain() && sender_sp >= sp()) {
        cursor_->set_stack_pointer(sender_sp);
    }
    return failure;
}

Failure HotSpotStep::step_interpreted_frame(BytecodePlaces bytecode) {
    const std::optional<std::uint64_t> method_address = cursor_->read(fp() - method_slot);
    if (!method_address || fp() < sp()) {
        return cursor_->step(frame_pointer_rule(8)).value_or(Counter::truncated_bad_frame);
    }
    const JavaMethod* method = code_->method_at(*sample_, *method_address).get();
    const std::uint64_t saved = word_at(fp() - bytecode.slot);
    if (method == nullptr ||
        (method->bytecode_size != 0 && saved - method->bytecode > method->bytecode_size)) {
        frames_->push_back(native_->running(code_->unknown()));
    } else {
        // It is saved only at calls.
        const std::uint64_t running = value_of(bytecode.while_running);
        const bool is_in_register = !has_java_callee() && running - method->bytecode < method->bytecode_size;
        frames_->push_back(native_->running(
            method->function, method->line_of((is_in_register ? running : saved) - method->bytecode)));
    }
    return leave_interpreted_frame(word_at(fp() - sender_sp_slot));
}

Failure HotSpotStep::step_new_interpreted_frame(std::uint64_t method_address, std::uint64_t sender_sp) {
    const auto& method = code_->method_at(*sample_, method_address);
    frames_->push_back(method ? native_->running(method->function, method->line_of(0))
                              : native_->running(code_->unknown()));
    return leave_interpreted_frame(sender_sp);
}

Failure HotSpotStep::give_up() {
    frames_->push_back(native_->running(code_->unknown()));
    return Counter::truncated_no_unwind_data;
}

}  // namespace op
