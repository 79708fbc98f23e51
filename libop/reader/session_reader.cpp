#include "libop/reader/session_reader.h"

#include "libop/base/progress.h"
#include "libop/base/text.h"
#include "libop/oprofile/oprofile_session.h"
#include "libop/reader/damage_audit.h"
#include "libop/reader/directory_reader.h"
#include "libop/reader/hidden_frames.h"
#include "libop/reader/reading_budget.h"
#include "libop/reader/session_files.h"
#include "libop/session/hosts.h"
#include "libop/session/wall_span.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace op {
namespace {

std::string spans_text(const std::vector<WallSpan>& spans, std::string_view separator) {
    constexpr std::size_t max_shown = 6;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < spans.size(); ++i) {
        if (i < max_shown / 2 || i + max_shown / 2 >= spans.size()) {
            texts.push_back(span_text(spans[i]));
        } else if (i == max_shown / 2) {
            texts.push_back(fmt::format("... {} more", spans.size() - max_shown));
        }
    }
    return join(texts, separator);
}

/// Throws if that is all of them.
std::vector<std::string> hosts_not_chosen(const std::map<std::string, bool>& hosts) {
    std::vector<std::string> names;
    for (const auto& [host, is_kept] : hosts) {
        if (!is_kept) {
            names.push_back(host.empty() ? "[unknown]" : host);
        }
    }
    if (!names.empty() && names.size() == hosts.size()) {
        throw Error("host: and host-exclude: leave no host to report on",
                    fmt::format("The hosts are: {}.", brief_list(names)));
    }
    return names;
}

}  // namespace

bool holds_session(const std::string& path) {
    return is_stored_session(path) || is_oprofile_session(path);
}

SessionSnapshot open_snapshot(const std::vector<std::string>& directories) {
    const Progress progress = Progress::nested("opening the session");
    SessionSnapshot snapshot;
    for (const std::string& path : directories) {
        snapshot.push_back(is_oprofile_session(path) ? open_oprofile_directory(path)
                                                     : open_native_directory(path));
    }
    return snapshot;
}

SessionReader::SessionReader(SessionSnapshot snapshot, const ReadOptions& options) {
    const Progress progress = Progress::nested("opening the session");
    for (const OpenDirectory& directory : std::exchange(snapshot, {})) {
        directories_.push_back(directory(session_));
    }
    if (options.choose_spans) {
        for (const auto& directory : directories_) {
            directory->describe_times(covered_, pruned_);
        }
        covered_ = joined(std::move(covered_), millisecond);
        spans_ = options.choose_spans(covered_);
        session_.span.emplace();
    }
    MergeIndex shared{.joins_copies = options.joins_copies,
                      .with_stacks = options.with_stacks,
                      .with_hidden_frames = options.with_hidden_frames,
                      .chooser = options.keeps_recording};
    for (auto& directory : directories_) {
        if (!directory->load(shared, spans_)) {
            directory.reset();
        }
    }
    session_.other_hosts = hosts_not_chosen(shared.hosts);
    if (options.choose_spans) {
        if (session_.recordings.empty()) {
            throw empty_span();
        }
        for (const Task& task : session_.tasks) {
            session_.tasks[task.id].lived_in_span = false;  // Until the rows have shown what the span is.
        }
    }
    other_paths_ = std::move(shared.other_paths);
    for (const Image& image : session_.images) {
        session_.images[image.id].search = options.image_search;
        describe_oprofile_image(session_.images[image.id]);
    }
    add_oprofile_limits(session_, options.image_search.get());
}

SessionReader::~SessionReader() = default;

Error SessionReader::empty_span() const {
    std::string cure =
        covered_.empty()
            ? "The session covers no time at all."
            : fmt::format("The session covers:\n  {}\nChoose a span within that, or leave time: out.",
                          spans_text(joined(covered_, second), "\n  "));
    if (pruned_.samples != 0) {
        cure += fmt::format("\n{}.", pruned_text(pruned_));
    }
    for (const Warning& warning : session_.warnings) {
        cure += is_damage_warning(warning) ? fmt::format("\n{}.", warning.message) : "";
    }
    return Error("nothing was recorded in the span " + spans_text(spans_, " or "), cure);
}

void SessionReader::check_span_is_used() const {
    if (session_.span && session_.span->windows == 0) {
        throw empty_span();
    }
}

void SessionReader::read_samples(const SampleVisitor& visit, const SampleVisitor& visit_others) {
    CountBudget counts;
    HiddenFrames hidden_frames(session_);
    const SampleVisitor visit_either = [&](const SampleBlock& block, std::uint32_t recording) {
        counts.charge(block);
        if (const SampleVisitor& visitor = block.has_samples() ? visit : visit_others) {
            hidden_frames.expand(block, [&](const SampleBlock& part) { visitor(part, recording); });
        }
    };
    for (const auto& directory : directories_) {
        if (directory) {
            directory->read_samples(visit_either);
        }
    }
    check_span_is_used();
}

void SessionReader::copy_directory(std::size_t index, const RowFilter& keeps, const FileVisitor& visit,
                                   bool with_command_lines) {
    directories_.at(index)->copy(keeps, visit, with_command_lines);
}

}  // namespace op
