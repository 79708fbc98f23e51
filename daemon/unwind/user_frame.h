// What a walk of a user stack gives.
#pragma once

#include "daemon/images/mapping_set.h"
#include "daemon/records/counters.h"

namespace op {

/// A function that a language runtime has named.
struct RuntimeFunction {
    std::string name;  ///< Empty if unknown.
    std::string file;  ///< Or a label in brackets.
    std::uint32_t first_line = 0;
    std::optional<std::uint32_t> owner;  ///< The user who chose those names.
    bool is_library = false;             ///< A wait belongs to its caller.
    bool is_package = false;  ///< Installed from elsewhere. A wait belongs to a caller that is not.
    std::string_view hint;    ///< For its file. See ImageInfo.

    /// If it may have been loaded before the recording: the earliest wall time for that.
    mutable Nanoseconds loaded_since = 0;

    /// What SessionTables has last given it.
    mutable struct {
        std::uint64_t generation = 0;
        ImageId image{};
        SourceFunctionId id{};
    } stored;
};

struct UserFrame {
    const Mapping* mapping = nullptr;
    RuntimeAddress address;  ///< The program counter, or the return address.
    RuntimeAddress site;     ///< Within the calling instruction, or the one that was interrupted.
    FileOffset offset;       ///< Of `site`.
    bool is_signal_frame = false;
    bool is_generated = false;
    bool is_hidden = false;           ///< An interpreter's own.
    std::uint32_t line = 0;           ///< In `function`.
    std::uint64_t stack_pointer = 0;  ///< 0 if unknown.
    /// If it is set, the rest is of the native frame that runs it. It lasts until the next sample.
    const RuntimeFunction* function = nullptr;

    [[nodiscard]] UserFrame running(const RuntimeFunction& named, std::uint32_t at_line = 0) const {
        UserFrame frame = *this;
        frame.function = &named;
        frame.line = at_line;
        return frame;
    }
};

struct WalkEnd {
    std::optional<Counter> cut;  ///< Why it is not whole.
    bool guessed = false;        ///< Some frame had no unwind table.
    /// A return address that was no guess, and yet lies in no mapping.
    std::optional<RuntimeAddress> unmapped;
};

}  // namespace op
