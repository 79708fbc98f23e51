#include "pp/text/fields.h"

#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "pp/profile/family.h"
#include "pp/text/text_parts.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace op {
namespace {

constexpr std::size_t rule_width = 79;
constexpr std::size_t column_gap = 2;

/// Indenting the whole line would misalign it, so only the symbol is indented, or else the first field.
std::string aligned_field(const FieldLine& line, std::size_t index, std::size_t room) {
    const TextField& field = line.fields[index];
    if (field.kind == FieldKind::symbol) {
        return line.start +
               shorten_symbol(field.text, room - std::min(room, line.start.size() + line.end.size())) +
               line.end;
    }
    const bool indented = index == 0 && line.fields.back().kind != FieldKind::symbol;
    return (indented ? line.start : "") + shorten(field.text, room);
}

std::string aligned_line(const FieldLine& line, const std::vector<std::size_t>& widths) {
    std::string text;
    for (std::size_t i = 0; i < line.fields.size(); ++i) {
        const std::string field = aligned_field(line, i, widths[i]);
        const std::string padding(widths[i] - std::min(widths[i], display_width(field)), ' ');
        text += line.fields[i].kind == FieldKind::number ? padding + field : field + padding;
        text.append(column_gap, ' ');
    }
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace

void FieldTable::start_line(std::string_view indent) {
    if (is_aligned()) {
        lines_.push_back({std::string(indent)});
    } else {
        output_->write(indent);
        padded_ = PaddedLine(*output_);
    }
}

void FieldTable::hold(std::string_view text, FieldKind kind) {
    // Code without a name has its image's label for a symbol.
    const bool may_be_image = kind == FieldKind::path || kind == FieldKind::symbol;
    lines_.back().fields.push_back(
        {may_be_image && !whole_names_ ? brief_label(text) : std::string(text), kind});
}

void FieldTable::end_line(std::string_view remark) {
    if (is_aligned()) {
        lines_.back().end = remark;
    } else {
        output_->write_line(remark);
    }
}

void FieldTable::add_rule() {
    start_line();
    end_line(std::string(rule_width, '-'));
}

std::vector<std::size_t> FieldTable::column_widths() const {
    std::vector<std::size_t> widths;
    std::vector<FieldKind> kinds;
    for (const FieldLine& line : lines_) {
        widths.resize(std::max(widths.size(), line.fields.size()));
        kinds.resize(widths.size());
        for (std::size_t i = 0; i < line.fields.size(); ++i) {
            widths[i] = std::max(widths[i], display_width(aligned_field(line, i, SIZE_MAX)));
            kinds[i] = line.fields[i].kind;
        }
    }
    if (whole_names_ || widths.empty()) {
        return widths;
    }
    std::size_t total = std::accumulate(widths.begin(), widths.end(), (widths.size() - 1) * column_gap);
    const auto narrow = [&](FieldKind kind, std::size_t min_value) {
        for (std::size_t i = 0; i < widths.size(); ++i) {
            const std::size_t excess = total - std::min(total, screen_width_.value_or(total));
            const std::size_t cut =
                kinds[i] == kind ? std::min(excess, widths[i] - std::min(widths[i], min_value)) : 0;
            widths[i] -= cut;
            total -= cut;
        }
    };
    // Shorten symbols and paths in turn. Below these widths, it is better to let the line wrap.
    narrow(FieldKind::path, 32);
    narrow(FieldKind::symbol, 48);
    narrow(FieldKind::path, 16);
    narrow(FieldKind::symbol, 28);
    narrow(FieldKind::path, 12);
    narrow(FieldKind::symbol, 20);
    return widths;
}

void FieldTable::finish() {
    const std::vector<std::size_t> widths = column_widths();
    const std::string rule(std::min(rule_width, screen_width_.value_or(rule_width)), '-');
    for (const FieldLine& line : std::exchange(lines_, {})) {
        output_->write_line(line.fields.empty() ? rule : aligned_line(line, widths));
    }
}

std::vector<GroupField> group_fields(const Profile& profile, const Grouping& grouping) {
    std::vector<GroupField> fields;
    const auto add = [&](std::string_view title, std::size_t width, auto text_of) {
        IdTable<OwnerId, std::string> texts;
        for (const Owner& owner : profile.owners) {
            texts.add(text_of(owner));
        }
        fields.push_back({title, width, std::move(texts)});
    };
    const auto add_text = [&](std::string_view title, TextId Owner::* field) {
        add(title, title.size() + column_gap, [&](const Owner& owner) {
            return owner.*field == TextId::none ? "[unknown]" : printable(profile.texts[owner.*field]);
        });
        for (const std::string& text : fields.back().texts) {
            fields.back().width = std::max(fields.back().width, text.size() + column_gap);
        }
    };
    if (grouping.host) {
        add_text("host", &Owner::host);
    }
    if (grouping.process) {
        add("pid", 9, [&](const Owner& owner) {
            return owner.process == TaskId::none ? "-" : pid_label(profile.session, owner.process);
        });
    }
    if (grouping.thread) {
        add("tid", 9, [&](const Owner& owner) {
            return owner.task == TaskId::none ? "-" : tid_label(profile.session, owner.task);
        });
    }
    if (grouping.process) {
        add("comm", 17, [&](const Owner& owner) { return printable(profile.name_of(owner)); });
    }
    if (grouping.cpu) {
        add("cpu", 5, [](const Owner& owner) { return cpu_label(owner.cpu); });
    }
    if (grouping.cgroup) {
        add_text("cgroup", &Owner::cgroup);
    }
    return fields;
}

}  // namespace op
