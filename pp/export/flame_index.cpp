#include "pp/export/flame_index.h"

#include "pp/output/xml_writer.h"
#include "pp/rows/intern.h"

#include <fmt/format.h>

#include <map>

namespace op {
namespace {

/// The drawn boxes come first, in the file's order.
struct FlameIndexEntry {
    std::uint32_t parent = 0;
    std::uint32_t subject = 0;  ///< 0 matches no search.
    double weight = 0;
};

class FlameIndex {
public:
    FlameIndex(const FlameGraph& graph, const std::vector<std::optional<std::uint32_t>>& drawn)
        : graph_(&graph), entries_(drawn.size()) {
        std::vector<std::uint32_t> positions(graph.nodes.size());  // By node. Only the root is drawn at 0.
        for (std::uint32_t position = 0; position < drawn.size(); ++position) {
            positions[drawn[position].value_or(0)] = drawn[position] ? position : 0;
        }
        for (std::uint32_t id = 1; id < graph.nodes.size(); ++id) {
            const FlameIndexEntry entry{positions[graph.nodes[id].parent], subject_of(id),
                                        graph.nodes[id].weight};
            if (positions[id] != 0) {
                entries_[positions[id]] = entry;
            } else {
                positions[id] = add_hidden(entry);
            }
        }
        apply_threshold(drawn.size());
    }

    void write(Output& output) const {
        if (lacks_names_) {
            output.write_line(fmt::format(R"(<metadata id="threshold">{:g}</metadata>)", graph_->threshold));
        }
        write_lines("subjects", subjects_.size(), output, [&](std::size_t id) { return subjects_[id]; });
        const double millionths = 1e6 * graph_->root_share / graph_->nodes.front().weight;
        std::string last_share;
        write_lines("nodes", entries_.size(), output, [&](std::size_t id) {
            const auto& [parent, subject, weight] = entries_[id];
            // Most have one sample, so a share is left out if it is the same as the last.
            std::string share = fmt::format(" {:.5g}", weight * millionths);
            const bool is_repeat = share == last_share;
            last_share = std::move(share);
            return fmt::format("{} {}{}", id - parent, subject, is_repeat ? "" : last_share);
        });
    }

private:
    std::uint32_t subject_of(std::uint32_t id) {
        const FlameSubject subject =
            graph_->subject_of ? graph_->subject_of(id) : FlameSubject{.name = graph_->box_of(id).name};
        return intern(subject_ids_, subject, subjects_, [&] {
            return fmt::format("{}\t{}\t{}", subject.is_program ? "p" : "", xml_escaped(subject.name),
                               xml_escaped(subject.file));
        });
    }

    /// A subject beneath itself adds nothing to any search, and leaving it out keeps the file small.
    std::uint32_t add_hidden(const FlameIndexEntry& entry) {
        for (std::uint32_t above = entry.parent; above != 0; above = entries_[above].parent) {
            if (entries_[above].subject == entry.subject) {
                return entry.parent;
            }
        }
        const std::uint32_t position = intern(hidden_, {entry.parent, entry.subject}, entries_,
                                              [&] { return FlameIndexEntry{entry.parent, entry.subject}; });
        entries_[position].weight += entry.weight;
        return position;
    }

    /// Leaves out the names that are not drawn, and are below the threshold even with all their nodes
    /// together.
    void apply_threshold(std::size_t drawn) {
        std::vector<double> totals(subjects_.size());
        const double whole = graph_->nodes.front().weight / graph_->root_share;
        for (std::size_t position = 0; position < entries_.size(); ++position) {
            totals[entries_[position].subject] += position < drawn ? whole : entries_[position].weight;
        }
        for (std::size_t id = 1; id < totals.size(); ++id) {
            if (100 * totals[id] < graph_->threshold * whole) {
                subjects_[id] = subjects_.front();
                lacks_names_ = true;
            }
        }
    }

    /// In several elements, since libxml2 refuses a very long text.
    template <class Line>
    static void write_lines(std::string_view kind, std::size_t count, Output& output, Line line) {
        constexpr std::size_t max_bytes = 1'000'000;
        for (std::size_t id = 0; id < count;) {
            std::string text = line(id++);
            while (id < count && text.size() < max_bytes) {
                text.append("\n").append(line(id++));
            }
            output.write_line(fmt::format(R"(<metadata class="{}">{}</metadata>)", kind, text));
        }
    }

    const FlameGraph* graph_;
    bool lacks_names_ = false;
    std::vector<FlameIndexEntry> entries_;
    std::vector<std::string> subjects_{"\t\t"};
    std::map<FlameSubject, std::uint32_t> subject_ids_;
    HashMap<KeyPair<std::uint32_t>, std::uint32_t> hidden_;  ///< By parent and subject.
};

}  // namespace

void write_flame_index(const FlameGraph& graph, const std::vector<std::optional<std::uint32_t>>& drawn,
                       Output& output) {
    if (!drawn.empty()) {
        FlameIndex(graph, drawn).write(output);
    }
}

}  // namespace op
