#include "pp/text/tree_lines.h"

#include <algorithm>
#include <map>

namespace op {
namespace {

using Members = std::vector<const FamilyMember*>;

constexpr std::size_t min_to_collapse = 4;
constexpr double outstanding_percent = 5;
constexpr std::uint64_t outstanding_samples = 10;
constexpr std::size_t generations_kept = 3;  ///< At each end of a long chain of only children.
constexpr std::size_t min_generations_elided = 6;

TreeLine line_of(TreeLine::Kind kind, Members members) {
    TreeLine line{kind, std::move(members)};
    for (const FamilyMember* member : line.members) {
        line.own += member->own;
        line.total += member->total;
    }
    return line;
}

class TreeLayout {
public:
    TreeLayout(const Family& family, const Count& whole, double threshold)
        : family_(&family), whole_(whole), threshold_(threshold) {}

    /// Without recursion, as a tree can be as deep as it has tasks.
    [[nodiscard]] std::vector<TreeLine> arrange() const {
        std::vector<TreeLine> lines;
        std::vector<TreeLine> waiting;
        const auto queue = [&](std::vector<TreeLine> siblings, std::size_t depth) {
            for (TreeLine& sibling : siblings) {
                sibling.depth = depth;
                sibling.is_last = &sibling == &siblings.back();
            }
            std::ranges::reverse(siblings);
            std::ranges::move(siblings, std::back_inserter(waiting));
        };
        queue(lines_below(Members{family_->data()}), 0);
        while (!waiting.empty()) {
            std::size_t depth = waiting.back().depth;
            std::vector<TreeLine> lineage{std::move(waiting.back())};
            waiting.pop_back();
            std::vector<TreeLine> children = lines_below(lineage.back());
            for (; children.size() == 1; children = lines_below(lineage.back())) {
                lineage.push_back(std::move(children.front()));
                lineage.back().is_last = true;
            }
            shorten(lineage);
            for (TreeLine& line : lineage) {
                line.depth = depth++;
                lines.push_back(std::move(line));
            }
            queue(std::move(children), depth);
        }
        return lines;
    }

private:
    [[nodiscard]] double share(const Count& cost) const { return percent(cost, family_->front().total); }

    static void shorten(std::vector<TreeLine>& lineage) {
        if (lineage.size() < 2 * generations_kept + min_generations_elided) {
            return;
        }
        const auto first = lineage.begin() + generations_kept;
        const auto last = lineage.end() - generations_kept;
        TreeLine middle{.kind = TreeLine::Kind::generations, .total = first->total, .is_last = true};
        for (auto line = first; line != last; ++line) {
            middle.own += line->own;
            middle.members.insert(middle.members.end(), line->members.begin(), line->members.end());
        }
        lineage.insert(lineage.erase(first, last), std::move(middle));
    }

    /// A costly task keeps its own line if its command line is unique, or it cost far more than its siblings.
    [[nodiscard]] bool stands_out(const FamilyMember& member, const TreeLine& alike) const {
        if (share(member.total) < outstanding_percent || member.total.samples < outstanding_samples) {
            return false;
        }
        const auto same_command = [&](const FamilyMember* other) {
            return other->command_line == member.command_line;
        };
        return std::ranges::count_if(alike.members, same_command) == 1 ||
               member.total.weight / 3 > alike.total.weight / alike.members.size();
    }

    void add_alike(Members members, std::vector<TreeLine>& lines) const {
        const TreeLine alike = line_of(TreeLine::Kind::members, std::move(members));
        Members rest;
        for (const FamilyMember* member : alike.members) {
            if (alike.members.size() < min_to_collapse || stands_out(*member, alike)) {
                lines.push_back(line_of(TreeLine::Kind::members, {member}));
            } else {
                rest.push_back(member);
            }
        }
        if (!rest.empty()) {
            lines.push_back(line_of(TreeLine::Kind::members, std::move(rest)));
        }
    }

    [[nodiscard]] std::vector<TreeLine> lines_below(const TreeLine& line) const {
        return line.kind == TreeLine::Kind::members ? lines_below(line.members) : std::vector<TreeLine>{};
    }

    /// In order of creation, which is how a build or a script reads.
    [[nodiscard]] std::vector<TreeLine> lines_below(const Members& parents) const {
        std::map<std::tuple<std::string_view, TaskKind, bool>, Members> groups;
        for (const FamilyMember* parent : parents) {
            for (const TaskId id : parent->children) {
                const FamilyMember& child = (*family_)[number_of(id)];
                groups[{child.name, child.task->kind, child.task->process == id}].push_back(&child);
            }
        }
        std::vector<TreeLine> lines;
        for (auto& [likeness, members] : groups) {
            add_alike(std::move(members), lines);
        }
        std::ranges::sort(lines, {}, [](const TreeLine& line) { return line.members.front()->task->id; });

        Members pruned;
        std::erase_if(lines, [&](const TreeLine& line) {
            const bool is_small = percent(line.total, whole_) < threshold_;
            pruned.insert(pruned.end(), line.members.begin(),
                          is_small ? line.members.end() : line.members.begin());
            return is_small;
        });
        if (!pruned.empty()) {
            lines.push_back(line_of(TreeLine::Kind::pruned, std::move(pruned)));
        }
        return lines;
    }

    const Family* family_;
    Count whole_;
    double threshold_;
};

}  // namespace

std::vector<TreeLine> tree_lines(const Family& family, const Count& whole, double threshold) {
    return TreeLayout(family, whole, threshold).arrange();
}

}  // namespace op
