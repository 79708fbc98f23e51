#include "libop/session/hosts.h"

#include "libop/base/text.h"
#include "libop/session/accounts.h"

#include <fmt/format.h>

#include <utility>

namespace op {

std::set<std::string> hosts_of(std::span<const StoredRecording> recordings) {
    std::set<std::string> hosts;
    for (const Recording& recording : recordings) {
        if (!recording.host.empty()) {
            hosts.insert(recording.host);
        }
    }
    return hosts;
}

bool needs_host_names(const Session& session) {
    return session.fleet || hosts_of(session.recordings).size() > 1;
}

std::string brief_list(std::span<const std::string> items, std::size_t max_shown) {
    return items.size() <= max_shown
               ? join(items, ", ")
               : fmt::format("{} and {} more", join(items.first(max_shown), ", "), items.size() - max_shown);
}

std::string brief_list(const std::set<std::string>& items, std::size_t max_shown) {
    return brief_list(std::vector(items.begin(), items.end()), max_shown);
}

std::string hosts_that_counted(const Session& session, std::string_view prefix) {
    std::map<std::string, std::uint64_t> sums;
    for (const StoredRecording& recording : session.recordings) {
        if (const std::uint64_t count = accounts_of_counters(recording).count(prefix); count != 0) {
            sums[recording.host] += count;
        }
    }
    std::vector<std::pair<std::string, std::uint64_t>> sorted(sums.begin(), sums.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, std::uint64_t>::second);
    std::vector<std::string> items;
    items.reserve(sorted.size());
    for (const auto& [host, count] : sorted) {
        items.push_back(fmt::format("{} ({})", host, count));
    }
    return brief_list(items);
}

void HostWarnings::move_to(Session& session) {
    constexpr std::size_t max_of_one_code = 10;
    std::map<std::string, std::size_t> given;
    std::map<std::string, std::set<std::string>> others;
    for (const auto& [warning, hosts] : std::exchange(hosts_, {})) {
        if (const auto& [code, message] = warning; ++given[code] <= max_of_one_code) {
            session.warn({code, fmt::format("on {}: {}", brief_list(hosts), message)});
        } else {
            others[code].insert(hosts.begin(), hosts.end());
        }
    }
    for (const auto& [code, hosts] : others) {
        session.warn({code, fmt::format("on {}: more warnings of the kind '{}'; host:NAME shows them",
                                        brief_list(hosts), code)});
    }
}

}  // namespace op
