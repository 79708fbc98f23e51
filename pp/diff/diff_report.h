// The writers of opreport --diff.
#pragma once

#include "pp/compare/gate.h"
#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// What --diff is told, besides the options of any report.
struct DiffOptions {
    enum class Format : std::uint8_t { text, json, svg };

    Format format = Format::text;
    Specification old_specification;
    std::string old_name;  ///< As typed.
    std::string new_name;
    std::optional<double> fail_above;  ///< In percent of the old total.
    std::optional<double> drift;       ///< As a fraction.
};

void write_diff_table(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                      Output& output);

void write_diff_json(const Difference& difference, const Gate& gate, const DiffOptions& diff, Output& output);

/// Each stack is as wide as on its costlier side, so code that vanished has a box too. The query must have
/// asked for stacks.
void write_diff_flames(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                       Output& output);

}  // namespace op
