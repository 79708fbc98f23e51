// opreport --waits: the waits by thread name, function and reason, with who ended them.
#pragma once

#include "pp/waits/wait_names.h"

#include <string>
#include <vector>

namespace op {

struct WakerShare {
    WakerName name;
    Nanoseconds weight = 0;
    WaitStack stack;  ///< Its commonest.
};

struct CallerShare {
    std::vector<std::string> names;  ///< The nearest few, innermost first.
    Nanoseconds weight = 0;
};

struct WaitRow {
    std::string comm;
    std::string symbol;
    ImageId image{};
    WaitReason reason = WaitReason::other;
    bool is_idle = false;     ///< Its threads were waiting for work.
    std::string host;         ///< If the query groups by that.
    std::size_t threads = 0;  ///< 0 if unknown, as in a fleet.
    Nanoseconds weight = 0;
    Nanoseconds not_woken = 0;         ///< The part that had not ended when the recording or the span did.
    std::vector<CallerShare> callers;  ///< This and the next: costliest first.
    std::vector<WakerShare> wakers;
};

/// Costliest first, with the idle ones last. The query must have asked for causes, and counted tasks.
[[nodiscard]] std::vector<WaitRow> list_waits(const Profile& profile);

}  // namespace op
