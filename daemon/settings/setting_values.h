// Parsing and formatting the values of settings. A parser throws for a bad value, calling the setting `name`.
#pragma once

#include "daemon/retain/retention_options.h"
#include "libop/events/event_spec.h"

#include <string>
#include <vector>

namespace op {

/// Whether a value in daemonrc is one of the ways in which OProfile writes "none".
[[nodiscard]] bool is_unset(std::string_view value);

// Values in daemonrc. Paths must be absolute, and nothing is looked up on this machine.
[[nodiscard]] bool stored_switch(std::string_view name, const std::string& text);
[[nodiscard]] std::string stored_path(std::string_view name, const std::string& path);
[[nodiscard]] std::string stored_vmlinux(std::string_view name, const std::string& path);
[[nodiscard]] std::vector<std::string> stored_images(std::string_view name, const std::string& list);
[[nodiscard]] std::string stored_cgroup(std::string_view name, const std::string& text);
[[nodiscard]] std::string stored_group(std::string_view name, const std::string& text);

// Values on a command line. Paths are made absolute, and a kernel, cgroup or group must exist.
[[nodiscard]] std::string path_argument(std::string_view name, const std::string& path);
[[nodiscard]] std::string vmlinux_argument(std::string_view name, const std::string& path);
[[nodiscard]] std::string cgroup_argument(std::string_view name, const std::string& text);
[[nodiscard]] std::string group_argument(std::string_view name, const std::string& text);
/// Empty for "all".
[[nodiscard]] std::vector<std::string> images_argument(std::string_view name, const std::string& list);
/// Also refuses a glob and gives a notice of a missing file, either of which would waste a whole run.
[[nodiscard]] std::vector<std::string> checked_images_argument(std::string_view name,
                                                               const std::string& list);
/// The first of `choices` stands for all the others.
void add_log_topics(const std::string& list, const std::vector<std::string>& choices,
                    std::vector<std::string>& topics);

// Values that read the same in both.
/// In bytes, from a whole number of MiB. A bare number is in MiB.
[[nodiscard]] std::uint64_t image_size_argument(std::string_view name, std::string_view value);
[[nodiscard]] std::uint64_t max_size_argument(std::string_view name, std::string_view value);
[[nodiscard]] Nanoseconds max_age_argument(std::string_view name, std::string_view value);
[[nodiscard]] Coarsening coarsening_argument(std::string_view name, std::string_view value);

[[nodiscard]] std::string format_event_list(const std::vector<EventSpec>& events);
[[nodiscard]] std::string format_image_list(const std::vector<std::string>& images);
[[nodiscard]] std::string format_max_size(std::uint64_t size);
[[nodiscard]] std::string format_age(Nanoseconds age);
[[nodiscard]] std::string format_coarsening(const Coarsening& ages);

}  // namespace op
