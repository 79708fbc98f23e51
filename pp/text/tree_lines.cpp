#include "pp/text/tree_lines.h"

#include "pp/rows/walk_tree.h"

#include <algorithm>
#include <map>

namespace op {
namespace {

constexpr std::size_t min_to_collapse = 4;
constexpr double outstanding_percent = 5;
constexpr std::uint64_t outstanding_samples = 10;
constexpr std::size_t generations_kept = 3;  ///< At each end of a long chain of only children.
constexpr std::size_t min_generations_elided = 6;

using Members = std::vector<const FamilyMember*>;

TreeLine line_of(TreeLine::Kind kind, Members members) {
    TreeLine line{kind, std::move(members)};
    for (const FamilyMember* member : line.members) {
        line.own += member->own;
        line.total += member->total;
    }
    return line;
}

void elide_generations(std::vector<TreeLine>& lineage) {
    if (lineage.size() < 2 * generations_kept + min_generations_elided) {
        return;
    }
    const auto first = lineage.begin() + generations_kept;
    const auto last = lineage.end() - generations_kept;
    TreeLine middle{.kind = TreeLine::Kind::generations, .total = first->total};
    for (auto line = first; line != last; ++line) {
        middle.own += line->own;
        middle.members.insert(middle.members.end(), line->members.begin(), line->members.end());
    }
    lineage.insert(lineage.erase(first, last), std::move(middle));
}

/// A costly task keeps its own line if its command line is unique, or it cost far more than its siblings.
bool stands_out(const FamilyMember& member, const TreeLine& alike, const Count& all) {
    if (percent(member.total, all) < outstanding_percent || member.total.samples < outstanding_samples) {
        return false;
    }
    const auto same_command = [&](const FamilyMember* other) {
        return other->command_line == member.command_line;
    };
    return std::ranges::count_if(alike.members, same_command) == 1 ||
           member.total.weight / 3 > alike.total.weight / alike.members.size();
}

void add_alike(Members members, const Count& all, bool expand, std::vector<TreeLine>& lines) {
    const TreeLine alike = line_of(TreeLine::Kind::members, std::move(members));
    Members rest;
    for (const FamilyMember* member : alike.members) {
        if (expand || alike.members.size() < min_to_collapse || stands_out(*member, alike, all)) {
            lines.push_back(line_of(TreeLine::Kind::members, {member}));
        } else {
            rest.push_back(member);
        }
    }
    if (!rest.empty()) {
        lines.push_back(line_of(TreeLine::Kind::members, std::move(rest)));
    }
}

/// In order of creation, which is how a build or a script reads. `threshold` is in percent of `whole`.
std::vector<TreeLine> lines_below(const TreeLine& above, const Family& family, const Count& whole,
                                  double threshold, bool expand) {
    if (above.kind != TreeLine::Kind::members) {
        return {};
    }
    std::map<std::tuple<std::string_view, TaskKind, bool>, Members> groups;
    for (const FamilyMember* parent : above.members) {
        for (const TaskId id : parent->children) {
            const FamilyMember& child = family[number_of(id)];
            groups[{child.name, child.task->kind, child.task->process == id}].push_back(&child);
        }
    }
    std::vector<TreeLine> lines;
    for (auto& [likeness, members] : groups) {
        add_alike(std::move(members), family.front().total, expand, lines);
    }
    std::ranges::sort(lines, {}, [](const TreeLine& line) { return line.members.front()->task->id; });

    Members pruned;
    std::erase_if(lines, [&](const TreeLine& line) {
        const bool is_small = percent(line.total, whole) < threshold;
        pruned.insert(pruned.end(), line.members.begin(),
                      is_small ? line.members.end() : line.members.begin());
        return is_small;
    });
    if (!pruned.empty()) {
        lines.push_back(line_of(TreeLine::Kind::pruned, std::move(pruned)));
    }
    return lines;
}

}  // namespace

std::vector<TreeLine> tree_lines(const Family& family, const Count& whole, double threshold, bool expand) {
    const auto below = [&](const TreeLine& line) {
        return lines_below(line, family, whole, threshold, expand);
    };
    std::vector<TreeLine> lines;
    walk_tree(below({.members{family.data()}}), [&](const TreeLine& first, std::size_t, bool is_last) {
        std::vector<TreeLine> lineage{first};  // With its only child, and that one's, and so on.
        std::vector<TreeLine> children = below(first);
        for (; children.size() == 1; children = below(lineage.back())) {
            lineage.push_back(std::move(children.front()));
        }
        if (!expand) {
            elide_generations(lineage);
        }
        std::size_t depth = first.depth;
        for (TreeLine& line : lineage) {
            line.depth = depth++;
            line.is_last = std::exchange(is_last, true);
            lines.push_back(std::move(line));
        }
        for (TreeLine& child : children) {
            child.depth = depth;
        }
        return children;
    });
    return lines;
}

}  // namespace op
