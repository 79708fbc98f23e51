// The descriptions that must reach the disk before any more rows can, held while it is full.
#pragma once

#include "daemon/tasks/remembered_tasks.h"
#include "libop/writer/session_writer.h"

#include <deque>

namespace op {

class UnwrittenEntries {
public:
    void add(Warning warning) { warnings_.push_back(std::move(warning)); }
    void add(JournalPage journal, TablesPage tables);

    /// Throws at the first write that fails, and keeps the rest.
    void write_to(SessionWriter& writer);

    [[nodiscard]] std::size_t task_records() const { return journal_.size(); }
    [[nodiscard]] bool is_overfull() const;

    /// Drops what no later row can refer to. Returns the number of the journal's entries among that.
    std::size_t shed(const RememberedTasks& remembered);

private:
    std::deque<Warning> warnings_;
    JournalPage journal_;
    TablesPage tables_;
    std::size_t size_after_shedding_ = 0;
};

}  // namespace op
