// opcontrol's settings, and their text in daemonrc.
#pragma once

#include "daemon/recorder/recorder_options.h"
#include "libop/base/tool.h"
#include "libop/format/layout.h"

#include <array>
#include <map>

namespace op {

struct Settings {
    std::string session_dir = layout::system_session_dir;
    RecorderOptions recorder{.retention{.max_size = daemon_max_size}};
    std::string cgroup;
    std::string group;                          ///< May read the sessions. Empty for none.
    std::map<std::string, std::string> others;  ///< Keys that this release does not use are kept as they are.

    friend bool operator==(const Settings&, const Settings&) = default;
};

/// A setting of OProfile's that has lost its meaning.
struct IdleSetting {
    std::string_view flag;
    std::string_view value_name;
    std::string_view key;  ///< Empty if it is not stored.
    std::string_view reason;
};

inline constexpr std::array<IdleSetting, 5> idle_settings{{
    {"kernel-range", "START,END", "KERNEL_RANGE", "the kernel's addresses are read from /proc/kallsyms"},
    {"buffer-watershed", "N", "BUF_WATERSHED", "the daemon is woken when a CPU's buffer is a quarter full"},
    {"xen", "FILE", "XENIMAGE", "the Xen hypervisor cannot be sampled"},
    {"active-domains", "LIST", "", "other Xen domains cannot be sampled"},
    {"s390hwsampbufsize", "N", "S390_HW_SAMPLER_BUFSIZE", "there is no s390 hardware sampler here"},
}};

/// Whether a value in daemonrc is one of OProfile's ways to give none.
[[nodiscard]] bool is_unset(std::string_view value);

[[nodiscard]] std::vector<std::string> known_keys();

/// Whether an entry of the image filter stands for kernel code, as "kallsyms" and "[ext4]" do.
[[nodiscard]] bool is_kernel_label(std::string_view name);

/// As --image takes it.
[[nodiscard]] std::string format_image_list(const std::vector<std::string>& images);

/// Reads `KEY=value` lines as people edit them. Throws for a bad line, naming it by number in `file_name`.
[[nodiscard]] Settings parse_settings(std::string_view text, const std::string& file_name);

/// Throws, naming the line, if the text gives one of `events` and this machine cannot sample that.
void check_event_lines(std::string_view text, const std::string& file_name,
                       const std::vector<EventSpec>& events);

/// Throws for a value that a line cannot hold.
[[nodiscard]] std::string format_settings(const Settings& settings);

[[nodiscard]] Arguments daemon_arguments(const Settings& settings);

}  // namespace op
