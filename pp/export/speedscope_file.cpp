#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/output/json_writer.h"
#include "pp/rows/function_tree.h"
#include "pp/rows/intern.h"
#include "pp/rows/walk_tree.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace op {
namespace {

class SpeedscopeWriter {
public:
    SpeedscopeWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          query_(&options.query),
          commands_(profile, options),
          tree_(top_down_tree(profile, {.by_comm = true})),
          json_(output) {}

    void write() {
        json_.object([&] {
            json_.member("$schema", "https://www.speedscope.app/file-format-schema.json");
            json_.member("exporter", "opkin");
            json_.member("name", printable(profile_title(profile_->session)));
            json_.objects("profiles", groups(), [&](const Group& group) { write_profile(group); });
            json_.object("shared", [&] {
                json_.objects("frames", frames_, [&](const SharedFrame& frame) { write_frame(frame); });
            });
        });
    }

private:
    struct SharedFrame {
        std::string name;
        TextId file{};
        std::uint32_t line = 0;
    };

    struct Root {
        std::uint32_t node = 0;
        std::vector<std::size_t> frames;  ///< The headings above its functions.
    };

    struct Group {
        std::uint32_t column = 0;
        std::string name;
        Count total;
        std::vector<Root> roots;
    };

    /// By event, and then costliest first, since the viewer opens on the first.
    std::vector<Group> groups() {
        std::map<std::pair<std::uint32_t, Owner>, Group> by_key;
        for (const std::uint32_t id : children_of(tree_, 0)) {
            const FunctionNode& heading = tree_[id];
            std::vector<std::string> names =
                stack_heading(*profile_, query_->group_by, heading.owner, heading.comm);
            Root root{id};
            if (!query_->group_by.process) {  // The last is the thread's name, not the group's.
                if (!query_->merge.applications) {
                    root.frames.push_back(heading_frame(names.back()));
                }
                names.pop_back();
            }
            Owner owner = profile_->owners[heading.owner];
            if (const std::string& command = commands_.of(owner); !command.empty()) {
                root.frames.push_back(heading_frame("$ " + command));
            }
            owner.application = TextId::none;
            owner.process = query_->group_by.process ? owner.process : TaskId::none;
            Group& group = by_key[{heading.column, owner}];
            group.column = heading.column;
            group.name = join(names, ", ");
            group.total += heading.total;
            group.roots.push_back(std::move(root));
        }
        const auto unsorted = std::views::values(by_key);
        std::vector<Group> groups(unsorted.begin(), unsorted.end());
        std::ranges::stable_sort(groups, [](const Group& one, const Group& other) {
            return std::pair(one.column, other.total.weight) < std::pair(other.column, one.total.weight);
        });
        return groups;
    }

    void write_profile(const Group& group) {
        const Column& column = profile_->columns[group.column];
        json_.member("type", "sampled");
        json_.member("name",
                     printable(fmt::format("{}: {} samples of {}",
                                           group.name.empty() ? profile_title(profile_->session) : group.name,
                                           group.total.samples, event_label(*profile_, column))));
        json_.member("unit", profile_->session.events[column.event].unit == "ns" ? "nanoseconds" : "none");
        json_.member("startValue", 0U);
        json_.member("endValue", group.total.weight);
        std::vector<std::uint64_t> weights;
        json_.array("samples", [&] {
            for (const Root& root : group.roots) {
                write_stacks(root, weights);
            }
        });
        json_.member("weights", weights);
    }

    /// Depth first, so that the viewer's "Time Order", which has no times to go by, is a flame graph too.
    void write_stacks(const Root& root, std::vector<std::uint64_t>& weights) {
        std::vector<std::size_t> stack = root.frames;
        walk_tree(children_of(tree_, root.node), [&](std::uint32_t id, std::size_t depth, bool) {
            stack.resize(root.frames.size() + depth);
            stack.push_back(function_frame(tree_[id].place));
            if (tree_[id].self.samples != 0) {
                json_.element(stack);
                weights.push_back(tree_[id].self.weight);
            }
            return children_of(tree_, id);
        });
    }

    void write_frame(const SharedFrame& frame) {
        json_.member("name", printable(frame.name));
        if (frame.file != TextId::none) {
            json_.member("file", printable(profile_->texts[frame.file]));
        }
        if (frame.line != 0) {
            json_.member("line", frame.line);
        }
    }

    std::size_t heading_frame(const std::string& name) {
        return intern(frame_of_heading_, name, frames_, [&] { return SharedFrame{name}; });
    }

    std::size_t function_frame(PlaceId id) {
        return intern(frame_of_place_, id, frames_, [&] {
            const Place& place = profile_->places[id];
            const Function& function = profile_->functions[place.function];
            const TextId image = function.is_mark ? TextId::none : profile_->image_paths[place.image];
            return SharedFrame{exported_name(*profile_, id) + (function.inlined ? " (inlined)" : ""),
                               function.entry.file != TextId::none ? function.entry.file : image,
                               function.entry.number};
        });
    }

    const Profile* profile_;
    const Query* query_;
    ExportedCommandLines commands_;
    FunctionTree tree_;
    JsonWriter json_;
    std::vector<SharedFrame> frames_;
    HashMap<PlaceId, std::uint32_t> frame_of_place_;
    std::map<std::string, std::uint32_t> frame_of_heading_;
};

}  // namespace

void write_speedscope_file(const Profile& profile, const ReportOptions& options, Output& output) {
    SpeedscopeWriter(profile, options, output).write();
    output.write("\n");
}

}  // namespace op
