// The machines that a session's recordings were made on.
#pragma once

#include "libop/session/session.h"

#include <set>
#include <span>

namespace op {

[[nodiscard]] std::set<std::string> hosts_of(std::span<const StoredRecording> recordings);

/// Whether a message must say which host it is about.
[[nodiscard]] bool needs_host_names(const Session& session);

/// "a, b, c and 997 more". It is not yet safe for a terminal.
[[nodiscard]] std::string brief_list(std::span<const std::string> items, std::size_t max_shown = 20);
[[nodiscard]] std::string brief_list(const std::set<std::string>& items, std::size_t max_shown = 20);

/// "a (12), b (3)": the hosts that have any of those counters, with the largest sum first.
[[nodiscard]] std::string hosts_that_counted(const Session& session, std::string_view prefix);

/// Gives a warning that many hosts share once, with their names.
class HostWarnings {
public:
    void add(const std::string& host, const Warning& warning) {
        hosts_[{warning.code, warning.message}].insert(host);
    }
    void move_to(Session& session);

private:
    std::map<std::pair<std::string, std::string>, std::set<std::string>> hosts_;
};

}  // namespace op
