// The text fields of OProfile's symbol tables, and those that --group-by adds.
#pragma once

#include "pp/query/query.h"
#include "pp/report/output.h"

#include <functional>

namespace op {

/// What a terminal may do with a field.
enum class FieldKind : std::uint8_t { text, number, path, symbol };

struct TextField {
    std::string text;
    std::size_t width = 0;
    FieldKind kind = FieldKind::text;
};

struct FieldLine {
    std::string start;
    std::vector<TextField> fields;
    std::string end;

    void add(std::string text, std::size_t width = 0, FieldKind kind = FieldKind::text) {
        fields.push_back({std::move(text), width, kind});
    }

    /// A field is padded to its width, by at least one space, and never cut. The last is not padded.
    [[nodiscard]] std::string text() const;
};

/// Writes lines in OProfile's layout. For a terminal it holds them until finish(), and then makes each
/// column as wide as its contents, shortening paths and symbols that would not fit.
class FieldTable {
public:
    FieldTable(Output& output, bool whole_names)
        : output_(&output), screen_width_(output.screen_width()), whole_names_(whole_names) {}

    [[nodiscard]] bool is_aligned() const { return screen_width_.has_value(); }

    /// A line's fields are the table's first ones, and a symbol is the last of all. Its `start` is an indent.
    void add(FieldLine line);
    void add_rule() { add({}); }
    void finish();

private:
    [[nodiscard]] std::vector<std::size_t> column_widths() const;

    Output* output_;
    std::optional<std::size_t> screen_width_;
    bool whole_names_;
    std::vector<FieldLine> lines_;
};

struct GroupField {
    std::string_view title;
    std::size_t width = 0;
    std::function<std::string(const Owner&)> text;
};

/// They refer to `profile`.
[[nodiscard]] std::vector<GroupField> group_fields(const Profile& profile, const Grouping& grouping);

}  // namespace op
