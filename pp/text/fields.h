// The text fields of OProfile's symbol tables, and those that --group-by adds.
#pragma once

#include "pp/output/output.h"
#include "pp/rows/rows.h"

namespace op {

/// How a field is aligned and shortened on a terminal.
enum class FieldKind : std::uint8_t { text, number, path, symbol };

struct TextField {
    std::string text;
    FieldKind kind = FieldKind::text;
};

struct FieldLine {
    std::string start;
    std::vector<TextField> fields;
    std::string end;
};

/// Writes one line's fields. Each is padded to its width, by at least one space, and never cut. The last is
/// not padded.
class PaddedLine {
public:
    explicit PaddedLine(Output& output) : output_(&output) {}

    void add(std::string_view text, std::size_t width = 0) {
        constexpr std::string_view spaces = "                                ";
        for (; padding_ > spaces.size(); padding_ -= spaces.size()) {
            output_->write(spaces);
        }
        output_->write({spaces.data(), padding_});
        output_->write(text);
        padding_ = text.size() < width ? width - text.size() : 1;
    }

private:
    Output* output_;
    std::size_t padding_ = 0;
};

/// Writes lines in OProfile's layout. For a terminal it holds them until finish(), and then makes each
/// column as wide as its contents, shortening paths and symbols that would not fit.
class FieldTable {
public:
    FieldTable(Output& output, bool whole_names)
        : output_(&output),
          padded_(output),
          screen_width_(output.screen_width()),
          whole_names_(whole_names) {}

    [[nodiscard]] bool is_aligned() const { return screen_width_.has_value(); }

    void start_line(std::string_view indent = {});
    /// A line may omit the table's last fields. A symbol is always last.
    void add(std::string_view text, std::size_t width, FieldKind kind = FieldKind::text) {
        is_aligned() ? hold(text, kind) : padded_.add(text, width);
    }
    void end_line(std::string_view remark = {});
    void add_rule();
    void finish();

private:
    void hold(std::string_view text, FieldKind kind);
    [[nodiscard]] std::vector<std::size_t> column_widths() const;

    Output* output_;
    PaddedLine padded_;
    std::optional<std::size_t> screen_width_;
    bool whole_names_;
    std::vector<FieldLine> lines_;
};

/// A field that --group-by adds to each row.
struct GroupField {
    std::string_view title;
    std::size_t width = 0;
    IdTable<OwnerId, std::string> texts;
};

[[nodiscard]] std::vector<GroupField> group_fields(const Profile& profile, const Grouping& grouping);

}  // namespace op
