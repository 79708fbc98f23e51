// Left-aligned text fields, as in OProfile's symbol tables, and those that --group-by adds.
#pragma once

#include "pp/query/query.h"

#include <functional>

namespace op {

/// A field is padded to its width, by at least one space, and never cut. The last is not padded.
class FieldLine {
public:
    explicit FieldLine(std::string start = {}) : text_(std::move(start)) {}

    void add(std::string_view field, std::size_t width = 0);
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string text_;
    std::size_t padding_ = 0;
};

struct GroupField {
    std::string_view title;
    std::size_t width = 0;
    std::function<std::string(const Owner&)> text;
};

/// They refer to `profile`.
[[nodiscard]] std::vector<GroupField> group_fields(const Profile& profile, const Grouping& grouping);

}  // namespace op
