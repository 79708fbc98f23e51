#include "pp/text/text_parts.h"

#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/profile/family.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace op {
namespace {

constexpr std::size_t max_indented_levels = 40;

std::string_view mask_description(const EventInfo& event, const Column& column) {
    if (column.merges_masks) {
        return "Merged with other masks";
    }
    return event.unit_mask == 0 ? "No unit mask" : "As requested";
}

std::string counted_line(const Profile& profile, const Column& column) {
    const EventInfo& event = profile.session.events[column.event];
    if (is_timer_mode(event)) {
        return "Profiling through timer interrupt";
    }
    return fmt::format("Counted {} events ({}) with a unit mask of 0x{:02x} ({}) count {}",
                       printable(event.name),
                       printable(event.description + how_sampled(profile.session, event)), event.unit_mask,
                       mask_description(event, column), event_count(profile, column.event));
}

std::string task_label(const Profile& profile, const Column& column) {
    return (profile.axis == Axis::process ? pid_label : tid_label)(profile.session, column.task);
}

/// Rounds as printf does, and several times faster than fmt. A report can have millions of shares.
std::string share_text(double percent, std::chars_format format, int precision) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), percent, format, precision).ptr};
}

}  // namespace

std::string how_sampled(const Session& session, const EventInfo& event) {
    std::vector<std::string> ways;
    for (const Recording& recording : session.recordings) {
        // If a recording has the clock, its source describes only the clock.
        const bool is_known =
            event.unit == "ns" || std::ranges::none_of(recording.events, [](const EventInfo& other) {
                return other.unit == "ns" && !other.is_wait;
            });
        const std::string source =
            fmt::format(", {}, {}", recording.sample_source, recording.nmi ? "NMI" : "not NMI");
        const std::string way = recording.driver + " driver" + (is_known ? source : "");
        const bool has_event = std::ranges::count(recording.events, event.name, &EventInfo::name) != 0;
        if (has_event && !event.is_wait && !recording.sample_source.empty() &&
            std::ranges::find(ways, way) == ways.end()) {
            ways.push_back(way);
        }
    }
    return ways.empty() ? "" : "; " + join(ways, "; ");
}

bool is_timer_mode(const EventInfo& event) {
    return event.name == "TIMER" && event.count == 0;
}

std::uint64_t event_count(const Profile& profile, std::uint32_t event) {
    Count total;
    for (const Column& column : profile.columns) {
        total += column.event == event ? column.total : Count{};
    }
    const std::uint64_t count = profile.session.events[event].count;
    return count != 0 || is_timer_mode(profile.session.events[event]) || total.samples == 0
               ? count
               : total.weight / total.samples;
}

std::string fixed_percent(double percent) {
    return share_text(percent, std::chars_format::fixed, 4);
}

std::string format_percent(double percent) {
    if (percent == 0) {
        return "      0";
    }
    if (percent <= 0.001) {
        return share_text(percent, std::chars_format::scientific, 1);
    }
    const std::string text = fixed_percent(percent);
    return text.size() < 7 ? " " + text : text.substr(0, 7);
}

std::vector<std::string> header_lines(const Profile& profile) {
    const Recording& recording = profile.session.recordings.front();
    std::vector<std::string> lines{fmt::format("CPU: {}, speed {:g} MHz (estimated)",
                                               printable(recording.cpu_model),
                                               static_cast<double>(recording.cpu_khz) / 1000)};
    for (const Column& column : profile.columns) {
        if (profile.axis == Axis::event || &column == profile.columns.data()) {
            lines.push_back(counted_line(profile, column));
        }
        if (profile.axis == Axis::process) {
            lines.push_back(
                fmt::format("Processes with a thread group ID of {}", task_label(profile, column)));
        } else if (profile.axis == Axis::thread) {
            lines.push_back(fmt::format("Processes with a thread ID of {}", task_label(profile, column)));
        } else if (profile.axis == Axis::cpu) {
            lines.push_back("Samples on CPU " + cpu_label(column.number));
        }
    }
    if (profile.session.span) {
        lines.push_back("Time span: " + used_span_text(*profile.session.span));
    }
    return lines;
}

std::string column_title(const Profile& profile, const Column& column) {
    switch (profile.axis) {
        case Axis::process:
            return fmt::format("tgid:{}", task_label(profile, column));
        case Axis::thread:
            return fmt::format("tid:{}", task_label(profile, column));
        case Axis::cpu:
            return "cpu:" + cpu_label(column.number);
        case Axis::event:
            break;
    }
    return fmt::format("{}:{}", printable(profile.session.events[column.event].name),
                       event_count(profile, column.event));
}

std::string class_label(const Profile& profile, const Column& column) {
    if (profile.axis == Axis::cpu) {
        return column_title(profile, column);
    }
    if (profile.axis != Axis::event) {
        const Owner owner{.process = column.task,
                          .task = profile.axis == Axis::thread ? column.task : TaskId::none};
        return fmt::format("{}:{}", printable(profile.name_of(owner)), task_label(profile, column));
    }
    return printable(event_label(profile, column));
}

std::string event_label(const Profile& profile, const Column& column) {
    const EventInfo& event = profile.session.events[column.event];
    return event.name +
           (event.unit_mask != 0 && !column.merges_masks ? fmt::format(":{:#x}", event.unit_mask) : "");
}

std::string cpu_label(std::uint32_t cpu) {
    return cpu == no_cpu ? "all" : std::to_string(cpu);
}

std::string path_label(const std::string& path, bool in_full) {
    return printable(in_full || path.starts_with('[') ? path : base_name(path));
}

IdTable<TextId, std::string> path_labels(const Profile& profile, bool in_full) {
    IdTable<TextId, std::string> labels;
    for (std::uint32_t id = 1; id < profile.texts.id_limit(); ++id) {
        labels.add(path_label(profile.texts[TextId{id}], in_full));
    }
    return labels;
}

std::string symbol_label(const Profile& profile, const Place& place) {
    const std::string& name = profile.functions[place.function].shown_name();
    return printable(name.empty() ? profile.session.images[place.image].path : name);
}

std::vector<std::string> stack_heading(const Profile& profile, const Grouping& grouping, OwnerId id,
                                       TextId comm) {
    const Owner& owner = profile.owners[id];
    const auto known = [](const std::string& name) { return name.empty() ? "[unknown]" : name; };
    std::vector<std::string> names;
    if (grouping.host) {
        names.push_back(known(profile.texts[owner.host]));
    }
    if (grouping.cgroup) {
        names.push_back(known(profile.texts[owner.cgroup]));
    }
    if (grouping.cpu) {
        names.push_back("cpu " + cpu_label(owner.cpu));
    }
    const Owner grouped{.process = owner.process, .task = grouping.thread ? owner.task : TaskId::none};
    std::string task = known(grouping.process ? profile.name_of(grouped) : profile.texts[comm]);
    task += grouping.process ? "-" + pid_label(profile.session, owner.process) : "";
    task += grouping.thread ? "/" + tid_label(profile.session, owner.task) : "";
    names.push_back(std::move(task));
    return names;
}

std::string Branches::before(std::size_t depth, bool is_last) {
    has_more_siblings_.resize(depth + 1);
    has_more_siblings_[depth] = !is_last;
    return depth == 0 ? "" : margin(depth) + (is_last ? "`- " : "|- ");
}

std::string Branches::beneath(std::size_t depth) const {
    return margin(depth) + (has_more_siblings_[depth] ? "|  " : "   ");
}

std::string Branches::margin(std::size_t depth) const {
    std::string text;
    for (std::size_t level = 1; level < std::min(depth, max_indented_levels); ++level) {
        text += has_more_siblings_[level] ? "|  " : "   ";
    }
    return depth > max_indented_levels ? fmt::format("{}[{}] ", text, depth) : text;
}

}  // namespace op
