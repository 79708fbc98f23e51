// What opreport --diff is told, besides the options of any report.
#pragma once

#include "pp/select/specification.h"

namespace op {

struct DiffOptions {
    enum class Format : std::uint8_t { text, json, svg };

    Format format = Format::text;
    Specification old_specification;
    std::string old_name;  ///< As typed.
    std::string new_name;
    std::optional<double> fail_above;  ///< In percent of the old total.
    std::optional<double> drift;       ///< As a fraction.
};

}  // namespace op
