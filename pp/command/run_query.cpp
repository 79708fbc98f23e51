#include "pp/command/run_query.h"

#include "libop/base/progress.h"
#include "libop/base/tool.h"
#include "pp/command/session_search.h"
#include "pp/query/open_session.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

namespace op {
namespace {

/// Keeps the memory that one image's tables free for the next image's. Fresh pages cost more than using them.
void reuse_freed_memory() {
    constexpr int mmap_threshold = 32 << 20;  // The most that glibc allows.
    mallopt(M_MMAP_THRESHOLD, mmap_threshold);
    mallopt(M_TRIM_THRESHOLD, 2 * mmap_threshold);
}

void print_each(const std::vector<Warning>& warnings, std::string_view prefix = {}) {
    for (const Warning& warning : warnings) {
        print_warning(std::string(prefix) + warning.message);
    }
}

/// Replaces the cure of `error`, by throwing, if an operand was probably not meant as an image.
void check_operands(const QueryOptions& query, const Error& error) {
    if (const std::string advice = advice_on_operands(query); !advice.empty()) {
        throw Error(error.what(), advice);
    }
}

FoundSessions find_sessions_of(const QueryOptions& query) {
    try {
        return find_sessions_or_fleet(query.session_dir, query.specification);
    } catch (const Error& error) {
        if (query.session_dir.empty() && query.specification.sessions.empty()) {
            check_operands(query, error);
        }
        throw;
    }
}

}  // namespace

Profile run_query(const QueryOptions& query) {
    static const Nanoseconds now = wall_clock_now();  // So that "-10m" is the same on both sides of a diff.
    const Progress progress("adding up");
    reuse_freed_memory();
    const FoundSessions found = find_sessions_of(query);
    OpenSession session(found.directories, {.image_search = image_search_of(query),
                                            .max_open_images = 0,
                                            .warnings = found.warnings,
                                            .announce_download = notice,
                                            .now = now,
                                            .source = found.fleet});
    try {
        Profile profile = std::move(session).query(query);
        std::ranges::for_each(profile.notices, notice);
        return profile;
    } catch (const EmptyProfile& empty) {
        std::ranges::for_each(empty.notices, notice);
        check_operands(query, empty);
        print_each(empty.warnings);
        throw;
    }
}

void print_warnings(const Profile& profile, std::string_view prefix) {
    print_each(profile.session.warnings, prefix);
    if (const std::string summary = filter_summary(profile); !summary.empty()) {
        notice(fmt::format("{}{}", prefix, summary));
    }
}

}  // namespace op
