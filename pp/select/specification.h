// The profile specification: the words after a reporting tool's options, which choose samples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace op {

/// A sample must match every list that is not empty, and one item of a list is enough.
struct Specification {
    std::string archive;  ///< The directory that oparchive wrote, if the sessions are in one.
    std::string fleet;    ///< A ClickHouse server's URL, in place of sessions. It holds no credentials.
    std::vector<std::string> sessions;
    std::vector<std::string> excluded_sessions;
    std::vector<std::string> hosts;
    std::vector<std::string> excluded_hosts;
    std::vector<std::string> labels;  ///< Each KEY=GLOB. The items of each key are a list of their own.
    std::vector<std::string> excluded_labels;

    std::vector<std::string> names;  ///< Of the application or the sampled image.
    std::vector<std::string> applications;
    std::vector<std::string> images;
    std::vector<std::string> excluded_names;

    std::vector<std::string> events;
    std::vector<std::uint64_t> counts;
    std::vector<std::uint64_t> unit_masks;

    std::vector<std::uint64_t> pids;
    std::vector<std::uint64_t> tids;
    std::vector<std::string> subtrees;  ///< Each a pid, a tid or a name.
    std::vector<std::string> comms;
    std::vector<std::string> cgroups;
    std::vector<std::uint64_t> cpus;
    std::vector<std::string> times;  ///< Each a span, as typed.

    std::string text;  ///< As typed, for messages.

    /// Whether it tests anything that a task without samples does not have.
    [[nodiscard]] bool filters_samples() const {
        return !(names.empty() && applications.empty() && images.empty() && comms.empty() &&
                 cgroups.empty() && cpus.empty());
    }
};

/// Throws on a tag with a missing or malformed value.
[[nodiscard]] Specification parse_specification(const std::vector<std::string>& words);

/// Whether the word chooses recordings by their host or label.
[[nodiscard]] bool chooses_hosts(std::string_view word);

/// Throws, without repeating the word, if it is a URL that may hold a password.
void refuse_credentials(std::string_view word);

/// `COMMON { OLD } { NEW }`, with the common words joined to each side.
struct SpecificationPair {
    Specification before;
    Specification after;
};

/// Empty if there are no braces. Throws if they are not two pairs.
[[nodiscard]] std::optional<SpecificationPair> parse_braces(const std::vector<std::string>& words);

}  // namespace op
