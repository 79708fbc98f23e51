// The processes that were running when perf began, from the records that it made of /proc.
#pragma once

#include "daemon/perf_data/record_decoder.h"
#include "daemon/system/proc_scan.h"

#include <map>

namespace op {

class ExistingProcesses {
public:
    void add(const TaskCreated& created);
    void add(const TaskRenamed& renamed);
    void add(const CodeMapped& mapped);

    [[nodiscard]] std::vector<std::uint32_t> pids() const;
    /// Whether they are those of a whole machine, or container.
    [[nodiscard]] bool include_init() const { return processes_.size() > 1 && processes_.contains(1); }

    /// Each is given only once, since its pid may later stand for another.
    [[nodiscard]] std::optional<ProcessSnapshot> take(std::uint32_t pid);

private:
    struct Process {
        std::uint32_t parent_pid = 0;
        std::map<std::uint32_t, std::string> names;  ///< By tid.
        std::vector<CodeMapped> mappings;
    };

    std::map<std::uint32_t, Process> processes_;
};

}  // namespace op
