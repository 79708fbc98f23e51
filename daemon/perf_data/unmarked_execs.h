// Tells an exec from a change of name, which Linux before 3.16 reports alike.
//
// An exec is soon followed by the mapping of the dynamic loader or the vdso, and a change of name never is.
#pragma once

#include "daemon/records/records.h"

#include <map>

namespace op {

class UnmarkedExecs {
public:
    /// In any order.
    void add(Nanoseconds time, const TaskRenamed& renamed);
    void add(Nanoseconds time, const CodeMapped& mapped);

    /// Once all have been added.
    [[nodiscard]] bool is_exec(Nanoseconds time, const TaskRenamed& renamed) const;

private:
    /// By pid and time, and then in the order added. A name, or none for such a mapping.
    std::multimap<std::pair<std::uint32_t, Nanoseconds>, std::optional<std::string>> marks_;
};

}  // namespace op
