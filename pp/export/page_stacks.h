// A profile's stacks as the HTML page holds them: by source line and not by address, below their headings.
#pragma once

#include "pp/query/query.h"

namespace op {

/// The numbers are those of `Role` in page/profile.js.
enum class PageRole : std::uint8_t { code, inlined, mark, heading };

/// Where code lies, which gives it its colour: "program", "library", "kernel", "generated" or "unknown".
/// By image id.
[[nodiscard]] std::vector<std::string_view> code_kinds_of(const Session& session);

struct PageFunction {
    std::string name;
    ImageId image{};
    Line entry;
    PageRole role = PageRole::heading;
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

/// Its ids are its own, except those of images, tasks and texts.
struct PageStacks {
    IdTable<FunctionId, PageFunction> functions;
    IdTable<FrameId, PageFrame> frames;
    IdTable<CallId, Call> calls;
    std::vector<std::pair<PageStackKey, Count>> stacks;
};

/// The profile's owners must tell tasks apart. `grouping` gives the headings.
[[nodiscard]] PageStacks page_stacks_of(const Profile& profile, const Grouping& grouping);

}  // namespace op
