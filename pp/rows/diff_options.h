// The part of opreport's command line that belongs to --diff.
#pragma once

#include "libop/cli/command_line.h"

namespace op {

struct ReportOptions;

struct DiffOptions {
    bool wanted = false;
    std::string old_name;  ///< As typed.
    std::string new_name;
    std::optional<double> fail_above;  ///< In percent of the old total.
    std::optional<double> drift;       ///< As a share.

    [[nodiscard]] bool any() const { return wanted || fail_above || drift; }
};

/// Appends --diff, --fail-above and --drift.
void add_diff_options(std::vector<Option>& options, DiffOptions& diff);

/// Takes OLD and NEW from among the operands, and completes the query. Throws for what --diff cannot do.
void prepare_diff(ReportOptions& options, Arguments operands);

}  // namespace op
