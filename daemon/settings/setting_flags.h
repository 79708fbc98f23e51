// The rows of the setting table as options of a command.
#pragma once

#include "daemon/settings/setting_table.h"
#include "libop/cli/command_line.h"

#include <array>
#include <set>

namespace op {

/// The settings that a command line gives.
struct GivenSettings {
    Settings values;              ///< Those that were not given keep their initial values.
    std::set<std::string> names;  ///< Setting::name() of each that was given.

    /// Copies only those that were given.
    void copy_to(Settings& settings) const;
};

/// The flags of `tool`, which write to `given`, and its `own` options. `order` is for order_by_name().
[[nodiscard]] std::vector<Option> with_setting_flags(Tools tool, GivenSettings& given,
                                                     const std::vector<Option>& own, std::string_view order);

/// Throws if --stack-size was given without stacks. `stacks_flag` is the option that turns them on.
void check_stack_size(const GivenSettings& given, const std::string& stacks_flag);

/// An option of OProfile's that is accepted and has no effect.
struct ObsoleteOption {
    std::string_view name;
    std::string_view value_name;
    std::string_view key;  ///< In daemonrc. Empty if it is not stored.
    std::string_view reason;
};

inline constexpr ObsoleteOption kernel_range_option{"kernel-range", "START,END", "KERNEL_RANGE",
                                                    "the kernel's addresses are read from /proc/kallsyms"};

inline constexpr std::array<ObsoleteOption, 5> obsolete_options{{
    kernel_range_option,
    {"buffer-watershed", "N", "BUF_WATERSHED", "the daemon is woken when a CPU's buffer is a quarter full"},
    {"xen", "FILE", "XENIMAGE", "the Xen hypervisor cannot be sampled"},
    {"active-domains", "LIST", "", "other Xen domains cannot be sampled"},
    {"s390hwsampbufsize", "N", "S390_HW_SAMPLER_BUFSIZE", "there is no s390 hardware sampler here"},
}};

/// It checks its value, notes it in `given`, and tells the user that it has no effect.
[[nodiscard]] Option obsolete_flag(const ObsoleteOption& option, GivenSettings& given);

}  // namespace op
