#include "daemon/pipeline/wait_frames.h"

#include "libop/base/text.h"

#include <algorithm>
#include <array>

namespace op {
namespace {

bool starts_with_any(std::string_view text, std::span<const std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

/// Wherever they are installed.
bool is_c_runtime(const ImageInfo& image) {
    constexpr auto names = std::to_array<std::string_view>(
        {"libc.so", "libc-", "libpthread", "librt", "ld-", "libstdc++", "libc++", "libgcc_s", "libgomp"});
    return image.kind == ImageKind::vdso || starts_with_any(base_name(image.path), names);
}

bool is_system_library(const ImageInfo& image) {
    constexpr auto directories = std::to_array<std::string_view>(
        {"/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/"});
    return is_c_runtime(image) || starts_with_any(image.path, directories);
}

}  // namespace

KernelFrames frames_outside(KernelRole role, KernelFrames frames, const KernelRoles& roles) {
    const auto has_role = [&](std::uint64_t address) { return roles.of_caller(address) == role; };
    const auto first = std::ranges::find_if(frames, has_role);
    return first == frames.end()
               ? frames
               : KernelFrames(std::find_if_not(first, frames.end(), has_role), frames.end());
}

WaitReason refine_reason(WaitReason reason, KernelFrames frames, const KernelRoles& roles) {
    const auto is_in = [&](KernelRole role) {
        return std::ranges::any_of(frames,
                                   [&](std::uint64_t address) { return roles.of_caller(address) == role; });
    };
    if (is_in(KernelRole::lock) && reason != WaitReason::page_fault) {
        return WaitReason::lock;
    }
    return is_in(KernelRole::fifo) ? WaitReason::pipe : reason;
}

WaitReason refine_reason(WaitReason reason, std::span<const UserFrame> frames) {
    // HotSpot sleeps on a condition variable.
    const auto sleeps = [](const UserFrame& frame) {
        return frame.function != nullptr && frame.function->name.starts_with("java.lang.Thread.sleep");
    };
    return reason == WaitReason::lock && std::ranges::any_of(frames, sleeps) ? WaitReason::sleep : reason;
}

WakerKind waker_kind(const Wakeup& wakeup, KernelFrames frames, const KernelRoles& roles) {
    if (roles.empty() || frames.empty()) {
        return WakerKind::unknown;
    }
    WakerKind source = WakerKind::device;
    bool is_in_softirq = false;
    bool is_loopback = false;
    for (const std::uint64_t address : frames) {
        const KernelRole role = roles.of_caller(address);
        if (role == KernelRole::timer || role == KernelRole::interrupt) {
            return role == KernelRole::timer ? WakerKind::timer : source;
        }
        source = role == KernelRole::network ? WakerKind::network : source;
        is_in_softirq |= role == KernelRole::softirq;
        is_loopback |= role == KernelRole::loopback;
    }
    // A packet for this machine is delivered by a softirq in its sender's own system call.
    if (is_in_softirq && (!is_loopback || wakeup.is_kernel_thread)) {
        return source;
    }
    if (!wakeup.is_followed) {
        return WakerKind::outsider;
    }
    return wakeup.is_exiting ? WakerKind::exit : WakerKind::task;
}

std::size_t asking_frame(std::span<const UserFrame> frames, std::string_view executable) {
    // Beneath a Python or Java function, native code is only the means.
    const auto first_that = [&](auto is_wanted) {
        return std::ranges::find_if(frames, [&](const UserFrame& frame) {
            return frame.function != nullptr && is_wanted(*frame.function);
        });
    };
    const auto own =
        first_that([](const auto& function) { return !function.is_library && !function.is_package; });
    const auto outside = first_that([](const auto& function) { return !function.is_library; });
    const auto any = first_that([](const auto& /*function*/) { return true; });
    // The top level of a script may only be what starts an installed program.
    const bool is_launcher = own != frames.end() && own->function->name == "<module>";
    for (const auto& found : {is_launcher ? outside : own, outside, any}) {
        if (found != frames.end()) {
            return static_cast<std::size_t>(found - frames.begin());
        }
    }
    // The outermost frame is only where a program or a thread starts. If all else is a library's, as in an
    // interpreter, that library is what asked.
    for (const auto is_skipped : {is_system_library, is_c_runtime}) {
        for (std::size_t i = 0; i + 1 < frames.size(); ++i) {
            const ImageInfo& image = frames[i].mapping->image->info;
            if (!frames[i].is_signal_frame && (image.path == executable || !is_skipped(image))) {
                return i;
            }
        }
    }
    return frames.back().mapping->image->info.path == executable ? frames.size() - 1 : 0;
}

}  // namespace op
