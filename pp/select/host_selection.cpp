#include "pp/select/host_selection.h"

#include "pp/select/path_pattern.h"

#include <algorithm>

namespace op {
namespace {

bool has_label(const std::map<std::string, std::string>& labels, const std::string& item) {
    const auto found = labels.find(key_of_label(item));
    return found != labels.end() && matches_glob(item.substr(item.find('=') + 1), found->second);
}

}  // namespace

std::string key_of_label(const std::string& item) {
    return item.substr(0, item.find('='));
}

RecordingChooser host_chooser_of(const Specification& specification) {
    if (specification.hosts.empty() && specification.excluded_hosts.empty()) {
        return {};
    }
    return [kept = specification.hosts, excluded = specification.excluded_hosts](const Recording& recording) {
        const auto matches = [&](const std::string& word) { return matches_glob(word, recording.host); };
        return (kept.empty() || std::ranges::any_of(kept, matches)) &&
               std::ranges::none_of(excluded, matches);
    };
}

bool keeps_labels(const Specification& specification, const std::map<std::string, std::string>& labels) {
    std::map<std::string, bool> matched;
    for (const std::string& item : specification.labels) {
        matched[key_of_label(item)] |= has_label(labels, item);
    }
    return std::ranges::all_of(matched, [](const auto& key) { return key.second; }) &&
           std::ranges::none_of(specification.excluded_labels,
                                [&](const std::string& item) { return has_label(labels, item); });
}

std::vector<std::string> unmatched_host_items(const Specification& specification, const Session& session) {
    std::vector<std::string> unmatched;
    for (const std::string& word : specification.hosts) {
        if (std::ranges::none_of(session.recordings, [&](const Recording& recording) {
                return matches_glob(word, recording.host);
            })) {
            unmatched.push_back("host:" + word);
        }
    }
    for (const std::string& word : specification.excluded_hosts) {
        if (std::ranges::none_of(session.other_hosts,
                                 [&](const std::string& host) { return matches_glob(word, host); })) {
            unmatched.push_back("host-exclude:" + word);
        }
    }
    for (const std::string& item : specification.labels) {
        if (std::ranges::none_of(session.recordings, [&](const StoredRecording& recording) {
                return has_label(recording.labels, item);
            })) {
            unmatched.push_back("label:" + item);
        }
    }
    return unmatched;
}

}  // namespace op
