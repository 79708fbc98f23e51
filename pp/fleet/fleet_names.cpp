#include "pp/fleet/fleet_names.h"

#include <boost/algorithm/hex.hpp>

namespace op::fleet {
namespace {

std::vector<InlinedCall> calls_of(const InlinedNames& names) {
    const std::size_t count = names.symbols.size();
    if (names.call_files.size() != count || names.call_lines.size() != count ||
        names.entry_files.size() != count || names.entry_lines.size() != count) {
        throw row_binary::malformed_reply();
    }
    std::vector<InlinedCall> calls;
    calls.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        calls.push_back({names.symbols[i],
                         {names.call_files[i], names.call_lines[i]},
                         {names.entry_files[i], names.entry_lines[i]}});
    }
    return calls;
}

std::string bytes_of_hex(const std::string& digits) {
    try {
        return boost::algorithm::unhex(digits);
    } catch (const boost::algorithm::hex_decode_error&) {
        throw row_binary::malformed_reply();
    }
}

}  // namespace

FleetNames::FleetNames(Session& session)
    : session_(&session), idle_causes_(&session.fleet.emplace().idle_causes) {
    idle_causes_->push_back(false);
}

void FleetNames::add(const ImageRow& row) {
    NamedImage& known = images_[{row.path, row.kind, row.version}];
    images_by_id_[row.id] = &known;
    if (!known.code) {
        known.id = static_cast<ImageId>(session_->images.id_limit());
        known.code = std::make_shared<NamedCode>();
        Image image{{.id = known.id,
                     .kind = static_cast<ImageKind>(row.kind),
                     .path = row.path,
                     .build_id = bytes_of_hex(row.build_id)}};
        if (!row.version.empty()) {
            image.content = ImageContent{.image = known.id,
                                         .hash = is_content_hash(row.version) ? row.version : "",
                                         .symbols_hash = content_hash(row.version)};
        }
        image.named = known.code;
        image.runtime = &runtime_named(row.runtime);
        session_->images.add(std::move(image));
    }
    if (!row.hint.empty()) {
        session_->images[known.id].hint = row.hint;
    }
    if (!row.problem.empty()) {
        known.code->problem_code = row.problem_code;
        known.code->problem = row.problem;
    }
}

NamedFunction* FleetNames::function_in(NamedImage& image, FunctionName name) {
    if (name.symbol.empty()) {
        return nullptr;
    }
    NamedFunction*& function = image.functions[{std::hash<std::string>()(name.symbol), name.address}];
    if (function == nullptr || function->name != name.symbol) {
        function = &image.code->functions.emplace_back(
            NamedFunction{{ElfAddress{name.address}, 0, std::move(name.symbol), std::move(name.aliases)}});
    }
    if (name.entry_line != 0) {  // Only some hosts may have its debug data.
        function->entry = {std::move(name.entry_file), name.entry_line};
    }
    return function;
}

void FleetNames::reserve_frames(std::size_t count) {
    frames_.reserve(frames_.size() + count);
    frame_indexes_.reserve(frame_indexes_.size() + count);
}

void FleetNames::add(FrameRow frame) {
    StackFrame added{.cut_reason = frame.cut_reason, .is_signal_frame = frame.is_signal_frame};
    if (const auto found = images_by_id_.find(frame.image); found != images_by_id_.end()) {
        NamedImage& image = *found->second;
        NamedFunction* function = function_in(image, std::move(frame.own));
        if (function != nullptr && !frame.whole.symbol.empty()) {
            function->whole = function_in(image, std::move(frame.whole));
        }
        added.image = image.id;
        added.offset = {image.code->positions.size()};
        image.code->positions.push_back(
            {function, {std::move(frame.file), frame.line}, calls_of(frame.inlined)});
    } else {
        lacked_frames_ |= frame.image != 0;
    }
    frame_indexes_[frame.id] = static_cast<std::uint32_t>(frames_.size());
    frames_.push_back(std::move(added));
}

std::uint32_t FleetNames::index_of(Id frame) {
    const auto found = frame_indexes_.find(frame);
    lacked_frames_ |= found == frame_indexes_.end();
    return found != frame_indexes_.end() ? found->second : 0;
}

FleetNames::Site FleetNames::site_of(Id frame) {
    const StackFrame& found = frames_[index_of(frame)];
    return {found.image, found.offset};
}

StackId FleetNames::stack_of(const std::vector<Id>& frames) {
    StackId stack{};
    for (const Id frame : frames) {
        const std::uint32_t index = index_of(frame);
        StackId& id = stacks_[{stack, index}];
        if (id == StackId::none) {
            id = session_->stacks.add(frames_[index]);
            session_->stacks[id].id = id;
            session_->stacks[id].caller = stack;
        }
        stack = id;
    }
    return stack;
}

ContextId FleetNames::context_of(const std::string& program, const std::string& thread,
                                 const std::string& cgroup) {
    if (const auto found = contexts_.find(std::tie(program, thread, cgroup)); found != contexts_.end()) {
        return found->second;
    }
    const auto id = static_cast<ContextId>(session_->contexts.id_limit());
    return contexts_[{program, thread, cgroup}] =
               session_->contexts.add({id, TaskId::none, program, thread, cgroup});
}

CauseId FleetNames::cause_of(const StackRow& stack) {
    if (stack.reason.empty()) {
        return CauseId::none;
    }
    WaitCause cause{.reason = value_named(stack.reason, WaitReason::cpu),
                    .waker = value_named(stack.waker, WakerKind::network),
                    .stack = stack_of(stack.waker_stack),
                    .site = stack_of(stack.waker_site)};
    if (cause.waker == WakerKind::outsider) {
        cause.outsider = stack.waker_thread;
    } else if (!stack.waker_thread.empty()) {
        cause.context = context_of("", stack.waker_thread, "");
    }
    CauseId& id = causes_[{cause, stack.is_idle}];
    if (id == CauseId::none) {
        id = cause.id = static_cast<CauseId>(session_->causes.id_limit());
        session_->causes.add(cause);
        idle_causes_->push_back(stack.is_idle);
    }
    return id;
}

}  // namespace op::fleet
