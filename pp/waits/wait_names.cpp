#include "pp/waits/wait_names.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

bool is_wrapper(const Profile& profile, const Place& place) {
    constexpr auto starts =
        std::to_array<std::string_view>({"std::", "core::", "__gnu_cxx::", "__gthread", "__lll_", "__futex",
                                         "__pthread_", "pthread_", "runtime.", "syscall.", "internal/"});
    std::string_view name = profile.functions[place.function].name;
    // A template's name starts with its return type.
    name = name.substr(0, name.find_first_of("(<"));
    name.remove_prefix(name.rfind(' ') + 1);
    return profile.session.images[place.image].kind != ImageKind::kernel &&
           std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

const Place& place_of(const Profile& profile, CallId call) {
    return profile.places[profile.frames[profile.calls[call].frame].function];
}

CallId outside_wrappers(const Profile& profile, CallId call) {
    const ImageId image = place_of(profile, call).image;
    for (CallId outer = call; outer != CallId::none && place_of(profile, outer).image == image;
         outer = profile.calls[outer].caller) {
        if (!is_wrapper(profile, place_of(profile, outer))) {
            return outer;
        }
    }
    return call;
}

std::string name_of(const Profile& profile, CallId call) {
    const Place& place = place_of(profile, call);
    const bool is_nameless = profile.functions[place.function].name.empty() && place.image != ImageId::none;
    return is_nameless ? fmt::format("[unknown] in {}", base_name(profile.session.images[place.image].path))
                       : std::string(symbol_name(profile, place));
}

std::vector<std::string> names_from(const Profile& profile, CallId call) {
    std::vector<std::string> names;
    for (; call != CallId::none; call = profile.calls[call].caller) {
        names.push_back(name_of(profile, call));
    }
    return names;
}

std::vector<std::string> brief_names_from(const Profile& profile, CallId call) {
    constexpr std::size_t max_names = 4;
    std::vector<std::string> names;
    for (; call != CallId::none && names.size() < max_names; call = profile.calls[call].caller) {
        std::string name = name_of(profile, call);
        if (name.starts_with("__libc_start_") || name == "start_thread") {
            break;
        }
        names.push_back(std::move(name));
    }
    return names;
}

TaskState state_of(const Session& session, CauseId cause) {
    if (cause == CauseId::none) {
        return TaskState::running;
    }
    return session.causes[cause].reason == WaitReason::cpu ? TaskState::runnable : TaskState::blocked;
}

std::string WakerName::text() const {
    switch (kind) {
        case WakerKind::task:
            return fmt::format("{} in {}", comm, symbol);
        case WakerKind::exit:
            return "the exit of " + comm;
        case WakerKind::outsider:
            return comm + ", which was not profiled";
        case WakerKind::timer:
            return "a timer";
        case WakerKind::device:
            return "a device";
        case WakerKind::network:
            return "the network";
        default:
            return "something unknown";
    }
}

WakerName waker_of(const Profile& profile, CauseId cause) {
    const WaitCause& stored = profile.session.causes[cause];
    const std::string label = fmt::format("[{}]", name_of(stored.waker));
    const std::string& comm = profile.session.contexts[stored.context].comm;
    switch (stored.waker) {
        case WakerKind::task:
            return {
                stored.waker, comm,
                name_of(profile, outside_wrappers(profile, profile.waits.wakers[number_of(cause)].asker))};
        case WakerKind::exit:
            return {stored.waker, comm, label};
        case WakerKind::outsider:
            return {stored.waker, stored.outsider, label};
        default:
            return {stored.waker, label, label};
    }
}

}  // namespace op
