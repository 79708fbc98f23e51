#include "pp/profile/profile.h"

#include "libop/base/text.h"

#include <fmt/format.h>

#include <span>
#include <tuple>

namespace op {

Counts Profile::column_totals() const {
    Counts totals;
    for (const Column& column : columns) {
        totals.push_back(column.total);
    }
    return totals;
}

Count Profile::total() const {
    Count sum;
    for (const Column& column : columns) {
        sum += column.total;
    }
    return sum;
}

Count Profile::unfiltered_total() const {
    Count sum;
    for (const Count& count : unfiltered) {
        sum += count;
    }
    return sum;
}

Counts Profile::column_wholes() const {
    Counts wholes;
    for (const Column& column : columns) {
        wholes.push_back(whole_of(column));
    }
    return wholes;
}

Count Profile::whole() const {
    return global_percent ? unfiltered_total() : total();
}

std::string shared_name_of(const Function& function) {
    constexpr std::size_t max_listed = 3;
    const std::span listed = std::span(function.aliases).first(std::min(function.aliases.size(), max_listed));
    const std::size_t unlisted = function.aliases.size() - listed.size();
    return fmt::format("{} [shared with {}{}]", function.name, join(listed, ", "),
                       unlisted == 0 ? "" : fmt::format(" and {} more", unlisted));
}

std::string_view symbol_name(const Profile& profile, const Place& place) {
    const std::string& name = profile.functions[place.function].shown_name();
    return name.empty() ? "[unknown]" : std::string_view(name);
}

std::string_view own_symbol_name(const Profile& profile, const Place& place) {
    const Function& function = profile.functions[place.function];
    return function.aliases.empty() ? symbol_name(profile, place) : function.name;
}

std::string filter_summary(const Profile& profile) {
    const std::uint64_t left = profile.total().samples;
    const std::uint64_t all = profile.unfiltered_total().samples;
    return left >= all ? ""
                       : fmt::format("the filters left {} of the {}'s {} samples", left,
                                     profile.session.span ? "span" : "session", all);
}

const std::string& Profile::name_of(const Owner& owner) const {
    return owner.task != TaskId::none ? session.tasks[owner.task].last_comm : process_names[owner.process];
}

double percent(const Count& part, const Count& whole) {
    return whole.weight == 0 ? 0 : 100 * static_cast<double>(part.weight) / static_cast<double>(whole.weight);
}

bool reaches(const Counts& counts, const Counts& totals, double threshold) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
        if (percent(counts[i], totals[i]) >= threshold) {
            return true;
        }
    }
    return false;
}

std::strong_ordering compare_cost(const Counts& left, const Counts& right) {
    for (std::size_t i = 0; i < left.size(); ++i) {
        const auto order =
            std::tie(left[i].weight, left[i].samples) <=> std::tie(right[i].weight, right[i].samples);
        if (std::is_neq(order)) {
            return order;
        }
    }
    return std::strong_ordering::equal;
}

void add_counts(Counts& sum, const Counts& more) {
    sum.resize(more.size());
    for (std::size_t i = 0; i < more.size(); ++i) {
        sum[i] += more[i];
    }
}

std::vector<Count> subtree_counts(const Profile& profile) {
    std::vector<Count> counts = profile.task_counts;
    // A creator comes before what it made, so going backwards finishes each task before its creator.
    for (auto id = static_cast<std::uint32_t>(counts.size()); id-- > 1;) {
        counts[number_of(profile.session.tasks[TaskId{id}].creator)] += counts[id];
    }
    return counts;
}

IdTable<TaskId, std::string> name_processes(const Session& session) {
    IdTable<TaskId, std::string> names;
    names[TaskId::none] = session.tasks[TaskId::none].last_comm;
    std::vector<Nanoseconds> latest_exec(session.tasks.id_limit());
    for (const Task& task : session.tasks) {
        names.add(task.last_comm);
        Nanoseconds& latest = latest_exec[number_of(task.process)];
        if (!task.execs.empty() && task.execs.back().time >= latest) {
            latest = task.execs.back().time;
            names[task.process] = task.last_comm;
        }
    }
    return names;
}

}  // namespace op
