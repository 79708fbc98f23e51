// A profile's stacks as the HTML page holds them: by source line and not by address, below their headings.
#pragma once

#include "pp/query/query.h"

namespace op {

/// The numbers are those of `Role` in page/profile.js.
enum class PageRole : std::uint8_t { code, inlined, mark, heading, program };

/// By image id: the kind of code, which decides its colour. One of "program", "library", "kernel",
/// "generated" and "unknown".
[[nodiscard]] std::vector<std::string_view> code_kinds_of(const Session& session);

struct PageFunction {
    std::string name;
    ImageId image{};
    Line entry;
    PageRole role = PageRole::heading;
    std::string program;  ///< For the heading of a process or a thread: the base name of its executable.

    [[nodiscard]] bool is_code() const { return role == PageRole::code || role == PageRole::inlined; }
};

struct PageFrame {
    FunctionId function{};
    Line line;

    friend bool operator==(const PageFrame& left, const PageFrame& right) {
        return left.function == right.function && left.line.file == right.line.file &&
               left.line.number == right.line.number;
    }
};

struct PageStackKey {
    CallId innermost{};
    TaskId task{};
    std::uint32_t slot = 0;
    std::uint32_t column = 0;

    friend bool operator==(const PageStackKey&, const PageStackKey&) = default;
};

/// It has its own ids, except for images, tasks and texts.
struct PageStacks {
    IdTable<FunctionId, PageFunction> functions;
    IdTable<FrameId, PageFrame> frames;
    IdTable<CallId, Call> calls;
    std::vector<std::pair<PageStackKey, Count>> stacks;
};

/// The profile's owners must tell processes apart. `grouping` gives the headings. Unless it is by process,
/// the processes that were started under one name share a heading.
[[nodiscard]] PageStacks page_stacks_of(const Profile& profile, const Grouping& grouping);

}  // namespace op
