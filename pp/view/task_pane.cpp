// The family tree, costliest first.
#include "libop/base/text.h"
#include "pp/rows/walk_tree.h"
#include "pp/view/pane.h"

#include <fmt/format.h>

namespace op {
namespace {

class TaskPane : public ListPane {
public:
    using ListPane::ListPane;

    void update() override {
        const bool keeps_selection = has_moved_ && selected_ < size();
        const TaskKey kept = keeps_selection ? key_of(selected_) : TaskKey{};
        shown_ = scene().snapshot;
        const Session& session = shown_->profile.session;
        own_.assign(family().size(), 0);
        for (const Task& task : session.tasks) {
            own_[number_of(shows_threads_ ? task.id : task.process)] +=
                scene().costs.tasks[number_of(task.id)];
        }
        total_ = own_;
        total_.front() = scene().costs.tasks.front();
        for (std::size_t id = family().size(); id-- > 0;) {  // A creator comes before what it made.
            for (const TaskId child : family()[id].children) {
                total_[id] += total_[number_of(child)];
            }
        }
        rows_.clear();
        walk_tree(children_of(TaskId::none), [this](TaskId id, std::size_t depth, bool /*is_last*/) {
            rows_.push_back({id, depth});
            return children_of(id);
        });
        for (std::size_t index = 0; keeps_selection && index < size(); ++index) {
            selected_ =
                key_of(index).tid == kept.tid && key_of(index).started == kept.started ? index : selected_;
        }
    }

    bool handle(char32_t key) override {
        if (key != U'H') {
            return ListPane::handle(key);
        }
        shows_threads_ = !shows_threads_;
        update();
        return true;
    }

    bool pick_task(Picks& picks) const override {
        if (selected_ < size()) {
            picks.task = key_of(selected_);
            picks.task_label = label_of(rows_[selected_].id);
        }
        return selected_ < size();
    }

    [[nodiscard]] std::string title() const override { return shows_threads_ ? "Threads" : "Processes"; }
    [[nodiscard]] std::string_view own_keys() const override {
        return shows_threads_ ? "Enter pick  H processes" : "Enter pick  H threads";
    }
    [[nodiscard]] std::string detail() const override {
        return selected_ < size() ? printable(family()[number_of(rows_[selected_].id)].command_line) : "";
    }

private:
    [[nodiscard]] std::string_view why_empty() const override {
        return scene().profile().session.fleet
                   ? "A fleet has no tasks. The family tree needs a local session."
                   : "No samples.";
    }

    struct Row {
        TaskId id{};
        std::size_t depth = 0;
    };

    [[nodiscard]] const Family& family() const {
        return shows_threads_ ? shown_->threads : shown_->processes;
    }

    [[nodiscard]] std::vector<TaskId> children_of(TaskId id) const {
        std::vector<TaskId> children = family()[number_of(id)].children;
        std::erase_if(children, [&](TaskId child) { return total_[number_of(child)] == 0; });
        std::ranges::stable_sort(children, std::greater(),
                                 [&](TaskId child) { return total_[number_of(child)]; });
        return children;
    }

    [[nodiscard]] TaskKey key_of(std::size_t index) const {
        const Session& session = shown_->profile.session;
        return TaskKey::of(session, session.tasks[rows_[index].id], shows_threads_);
    }

    [[nodiscard]] std::string label_of(TaskId id) const {
        return printable(
            fmt::format("{} ({})", family()[number_of(id)].name, tid_label(shown_->profile.session, id)));
    }

    [[nodiscard]] std::size_t size() const override { return rows_.size(); }
    [[nodiscard]] std::string heading() const override { return "  self  total  task"; }
    [[nodiscard]] Line line(std::size_t index) const override {
        const auto [id, depth] = rows_[index];
        const FamilyMember& member = family()[number_of(id)];
        return {
            fmt::format("{} {}  {:{}}{} {}", share_cell(own_[number_of(id)], total_.front()),
                        share_cell(total_[number_of(id)], total_.front()), "",
                        std::min(depth, Screen::columns() / 4), label_of(id), printable(member.command_line)),
            member.exit_state.exited ? Style::faint : Style::plain};
    }

    std::shared_ptr<const Snapshot> shown_;
    bool shows_threads_ = false;
    std::vector<std::uint64_t> own_;  ///< This and the next: by task id.
    std::vector<std::uint64_t> total_;
    std::vector<Row> rows_;
};

}  // namespace

std::unique_ptr<Pane> make_task_pane(const Scene& scene) {
    return std::make_unique<TaskPane>(scene);
}

}  // namespace op
