#include "daemon/output/unwritten_entries.h"

#include <algorithm>
#include <ranges>

namespace op {
namespace {

template <class Entry>
void keep_last_of_each_task(std::vector<Entry>& entries) {
    std::unordered_set<TaskId> seen;
    std::ranges::reverse(entries);
    std::erase_if(entries, [&](const Entry& entry) { return !seen.insert(entry.task).second; });
    std::ranges::reverse(entries);
}

}  // namespace

void UnwrittenEntries::add(JournalPage journal, TablesPage tables) {
    append_page(journal_, std::move(journal));
    append_page(tables_, std::move(tables));
}

void UnwrittenEntries::write_to(SessionWriter& writer) {
    for (; !warnings_.empty(); warnings_.pop_front()) {
        writer.write(warnings_.front());
    }
    if (journal_.size() != 0) {
        writer.write(journal_);
        journal_ = {};
    }
    if (tables_.size() != 0) {
        writer.write(tables_);
        tables_ = {};
    }
    size_after_shedding_ = 0;
}

bool UnwrittenEntries::is_overfull() const {
    constexpr std::size_t max_entries = 20'000;
    return journal_.size() + tables_.size() > size_after_shedding_ + max_entries;
}

std::size_t UnwrittenEntries::shed(const RememberedTasks& remembered) {
    const std::size_t before = journal_.size();
    std::unordered_set<TaskId> needed = remembered.ids;
    std::unordered_set<TaskId> dropped;
    for (const TaskStart& start : std::views::reverse(journal_.starts)) {
        if (needed.contains(start.id)) {
            needed.insert({start.creator, start.process});
        } else {
            dropped.insert(start.id);
        }
    }
    const auto is_of_dropped = [&](const auto& entry) { return dropped.contains(entry.task); };
    std::erase_if(journal_.starts, [&](const TaskStart& start) { return dropped.contains(start.id); });
    std::erase_if(journal_.renames, is_of_dropped);
    std::erase_if(journal_.execs, is_of_dropped);
    std::erase_if(journal_.exits, is_of_dropped);
    keep_last_of_each_task(journal_.renames);
    keep_last_of_each_task(journal_.execs);

    // The rest stays: rows that are on disk may be waiting for an image's content or a function's name.
    if (!tables_.images.empty()) {
        std::erase_if(tables_.contents, [&](const ImageContent& content) {
            return content.image >= tables_.images.front().id;
        });
    }
    tables_.images = {};
    tables_.contexts = {};
    tables_.frames = {};
    tables_.causes = {};
    size_after_shedding_ = journal_.size() + tables_.size();
    return before - journal_.size();
}

}  // namespace op
