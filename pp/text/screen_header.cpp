#include "pp/text/screen_header.h"

#include "libop/base/text.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

std::string target_of_recording(const Session& session, std::uint32_t index) {
    const StoredRecording& recording = session.recordings[index];
    if (recording.scope == Scope::machine && !recording.host.empty()) {
        return "all of " + recording.host;
    }
    if (recording.scope == Scope::cgroup) {
        return "cgroup " + recording.target;
    }
    if (const auto pid =
            parse_number(std::string_view(recording.target).substr(recording.target.find(' ') + 1));
        pid && recording.scope == Scope::processes) {
        for (const Task& task : session.tasks) {
            if (task.recording == index && task.tid == *pid) {
                return fmt::format("{} ({})", task.last_comm, recording.target);
            }
        }
    }
    return recording.target.empty() ? "unknown target" : recording.target;
}

std::string samples_text(std::uint64_t count) {
    return fmt::format("{} sample{}", count, count == 1 ? "" : "s");
}

std::string period_text(const Profile& profile, std::uint32_t index) {
    const EventInfo& event = profile.session.events[index];
    const std::uint64_t count = event_count(profile, index);
    if (count == 0) {
        return {};
    }
    return event.unit == "ns" ? fmt::format(" every {:.3g} ms", in_milliseconds(count))
                              : fmt::format(" every {}", count);
}

/// The least useful facts come last, and are left out if they do not fit.
std::string event_summary(const Profile& profile, const Column& column, bool is_first, std::size_t width) {
    const EventInfo& event = profile.session.events[column.event];
    const bool has_others = profile.axis == Axis::event && profile.columns.size() > 1;
    std::string text = printable(event_label(profile, column)) + period_text(profile, column.event);
    if (event.kernel != event.user && !event.is_wait) {
        text += event.user ? " in user space" : " in the kernel";
    }
    text += has_others ? ": " + samples_text(column.total.samples) : "";
    const std::string& cpu = profile.session.recordings.front().cpu_model;
    for (const std::string& more :
         {how_sampled(profile.session, event), is_first && !cpu.empty() ? "; " + cpu : ""}) {
        text += display_width(text + printable(more)) <= width ? printable(more) : "";
    }
    return text;
}

}  // namespace

std::string target_label(const Session& session) {
    if (const std::set<std::string> hosts = hosts_of(session.recordings); needs_host_names(session)) {
        return printable(brief_list(hosts, 3));
    }
    std::vector<std::string> targets;
    std::set<std::string> seen;
    for (std::uint32_t index = 0; index < session.recordings.size(); ++index) {
        if (std::string target = printable(target_of_recording(session, index)); seen.insert(target).second) {
            targets.push_back(std::move(target));
        }
    }
    return join(targets, ", ");
}

std::vector<std::string> target_lines(const Profile& profile, std::size_t width) {
    constexpr std::size_t min_target_width = 16;
    const std::vector<StoredRecording>& recordings = profile.session.recordings;
    const std::uint64_t shown = profile.total().samples;
    const std::uint64_t all = profile.unfiltered_total().samples;
    std::string facts = shown < all ? fmt::format("{} of {}", shown, samples_text(all)) : samples_text(shown);
    if (const auto runs = std::ranges::count(recordings, Scope::command, &Recording::scope); runs > 1) {
        facts += fmt::format(" in {} runs", runs);
    }
    if (const Elapsed elapsed = elapsed_of(recordings); elapsed.time != 0) {
        facts += ", " + elapsed.text();
    }
    const std::string target = target_label(profile.session);
    const std::size_t room = width - std::min(width, facts.size() + 2);
    if (room >= std::min(min_target_width, display_width(target))) {
        return {shorten(target, room) + ": " + facts};
    }
    std::vector<std::string> lines = wrap_words(facts, width);
    lines.insert(lines.begin(), shorten(target, width - 1) + ":");
    return lines;
}

std::vector<std::string> screen_header(const Profile& profile, std::size_t width) {
    std::vector<std::string> lines = target_lines(profile, width);
    const auto add = [&](const std::string& text) {
        std::ranges::move(wrap_words(text, width), std::back_inserter(lines));
    };
    std::vector<std::string> classes;
    for (const Column& column : profile.columns) {
        if (const bool is_first = &column == profile.columns.data();
            is_first || profile.axis == Axis::event) {
            add(event_summary(profile, column, is_first, width));
        }
        classes.push_back(class_label(profile, column));
    }
    if (profile.axis != Axis::event && !classes.empty()) {
        add("Columns: " + join(classes, ", "));
    }
    if (profile.session.span) {
        add("Time span: " + span_text(*profile.session.span));
    }
    return lines;
}

void write_header(const Profile& profile, Output& output) {
    const std::optional<std::size_t> width = output.screen_width();
    output.write_line(join(width ? screen_header(profile, *width) : header_lines(profile), "\n"));
}

}  // namespace op
