#include "pp/diff/diff_report.h"

#include "libop/base/text.h"
#include "libop/store/wall_span.h"
#include "pp/diff/comparability.h"
#include "pp/diff/diff_flames.h"
#include "pp/query/time_selection.h"
#include "pp/report/fields.h"
#include "pp/report/json_report.h"
#include "pp/report/json_writer.h"
#include "pp/report/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace op {
namespace {

constexpr int status_of_regression = 3;
constexpr double threshold_on_terminal = 0.5;

std::string_view verdict_name(ChangeVerdict verdict) {
    constexpr std::array<std::string_view, 4> names{"within-noise", "grew", "shrank", "unmeasured"};
    return names.at(static_cast<std::size_t>(verdict));
}

bool exceeds_limit(const Difference& difference, const FunctionChange& function, const DiffOptions& options) {
    return options.fail_above && function.verdict == ChangeVerdict::grew &&
           difference.percent_of_old_total(function.change()) > *options.fail_above;
}

void write_heading(const Difference& difference, const DiffOptions& options, Output& output) {
    const auto write_side = [&](std::string_view side, const std::string& name, const Profile& profile,
                                const Cost& cost) {
        output.write_line(fmt::format("{}: {}, {} of {} in {} samples", side, printable(name),
                                      difference.amount_text(cost.amount),
                                      printable(sole_event(profile).name), cost.samples));
        if (profile.session.span) {
            output.write_line(fmt::format("{} time span: {}", side, used_span_text(*profile.session.span)));
        }
    };
    write_side("Old", options.old_name, difference.comparison.before, difference.total.before);
    write_side("New", options.new_name, difference.comparison.after, difference.total.after);
    output.write_line("Total: " + difference.describe(difference.total));
    output.write_line(difference.summary());
}

void write_table(const Difference& difference, const ReportOptions& options, Output& output) {
    const Profile& profile = difference.comparison.after;
    const bool several_programs = std::ranges::any_of(
        difference.functions,
        [&](const FunctionChange& function) { return function.owner != difference.functions.front().owner; });
    FieldTable table(output, options.long_names);
    const auto add_line = [&](const std::array<std::string, 5>& numbers, std::string_view verdict,
                              const std::string& image, const std::string& program,
                              const std::string& symbol) {
        table.start_line();
        for (const std::string& number : numbers) {
            table.add(number, 13, FieldKind::number);
        }
        table.add(verdict, 11);
        table.add(image, 25, FieldKind::path);
        if (several_programs) {
            table.add(program, 25, FieldKind::path);
        }
        table.add(symbol, 0, FieldKind::symbol);
        table.end_line();
    };
    if (!options.no_header) {
        write_heading(difference, options.diff, output);
        add_line({"old", "new", "change", "change %", "noise"}, "verdict", "image name", "app name",
                 "symbol name");
    }
    const double threshold =
        options.has_threshold || !output.is_terminal() ? options.threshold : threshold_on_terminal;
    std::size_t hidden = 0;
    for (const FunctionChange& function : difference.functions) {
        if (!function.is_significant() &&
            difference.percent_of_old_total(std::abs(function.change())) < threshold) {
            ++hidden;
            continue;
        }
        const Place& place = profile.places[function.place];
        add_line(
            {difference.amount_text(function.before.amount), difference.amount_text(function.after.amount),
             difference.amount_text(function.change(), true), function.relative_text(),
             difference.amount_text(function.noise)},
            function.verdict == ChangeVerdict::within_noise ? "-" : verdict_name(function.verdict),
            path_label(profile.session.images[place.image].path, options.long_names),
            path_label(profile.texts[profile.owners[function.owner].application], options.long_names),
            printable(symbol_name(profile, place)));
    }
    table.finish();
    if (hidden > 0 && !options.no_header) {
        output.write_line(
            fmt::format("... and {} more within noise, each under {:g}% of the old total; -t 0 shows them",
                        hidden, threshold));
    }
}

void write_change(JsonWriter& json, const Difference& difference, const Change& change) {
    json.member("old", change.before.amount);
    json.member("new", change.after.amount);
    json.member("old_samples", change.before.samples);
    json.member("new_samples", change.after.samples);
    json.member("change", change.change());
    json.member("change_percent", change.relative_percent());
    json.member("percent_of_old_total", difference.percent_of_old_total(change.change()));
    json.member("noise", change.noise);
    json.member("significant", change.is_significant());
    json.member("verdict", verdict_name(change.verdict));
}

void write_warnings(JsonWriter& json, const std::vector<Warning>& warnings,
                    std::optional<std::string_view> side) {
    for (const Warning& warning : warnings) {
        json.object([&] {
            json.member("side", side);
            json.member("code", warning.code);
            json.member("message", warning.message);
        });
    }
}

void write_json(const Difference& difference, const DiffOptions& options, Output& output) {
    const Comparison& comparison = difference.comparison;
    const Profile& profile = comparison.after;
    JsonWriter json(output);
    const auto write_side = [&](std::string_view key, const std::string& name, const Profile& side) {
        json.object(key, [&] {
            json.member("name", name);
            json.member("event", sole_event(side).name);
            json.member("samples", side.total().samples);
            json.member("weight", side.total().weight);
            json.member("lost", side.session.counted(counter_group::lost));
            write_span(json, side.session);
        });
    };
    const auto write_row = [&](const FunctionChange& function) {
        const Place& place = profile.places[function.place];
        json.member("symbol", own_symbol_name(profile, place));
        write_aliases(json, profile, place);
        json.member("image", profile.session.images[place.image].path);
        json.member("application", profile.texts[profile.owners[function.owner].application]);
        write_change(json, difference, function);
        json.member("exceeds_limit", exceeds_limit(difference, function, options));
    };
    json.object([&] {
        json.member("schema", 1U);
        json.member("unit", difference.unit);
        write_side("old", options.old_name, comparison.before);
        write_side("new", options.new_name, comparison.after);
        json.member("drift_percent", 100 * difference.model.drift);
        json.member("machine_ratio", difference.model.machine_ratio);
        json.member("fail_above", options.fail_above);
        json.array("warnings", [&] {
            write_warnings(json, comparison.before.session.warnings, "old");
            write_warnings(json, comparison.after.session.warnings, "new");
            write_warnings(json, comparison.warnings, std::nullopt);
        });
        json.object("total", [&] { write_change(json, difference, difference.total); });
        json.array("rows", [&] {
            for (const FunctionChange& function : difference.functions) {
                json.object([&] { write_row(function); });
            }
        });
    });
    output.write("\n");
}

int check_limit(const Difference& difference, const DiffOptions& options) {
    const Profile& profile = difference.comparison.after;
    int status = 0;
    for (const FunctionChange& function : difference.functions) {
        if (exceeds_limit(difference, function, options)) {
            notice(fmt::format("{} grew by {}, which is {:.1f}% of the old total; --fail-above allows {:g}%",
                               printable(symbol_name(profile, profile.places[function.place])),
                               difference.amount_text(function.change()),
                               difference.percent_of_old_total(function.change()),
                               options.fail_above.value_or(0)));
            status = status_of_regression;
        }
    }
    return status;
}

}  // namespace

int report_diff(const ReportOptions& options, const Specification& old_specification) {
    const Difference difference = find_difference(options, old_specification);
    if (options.format != Format::text || options.no_header) {
        announce_span(difference.comparison.before.session);
        announce_span(difference.comparison.after.session);
    }
    Output output = Output::open(options.output_file);
    if (options.format == Format::json) {
        write_json(difference, options.diff, output);
    } else if (options.format == Format::svg) {
        write_diff_flames(difference, options, output);
    } else {
        write_table(difference, options, output);
    }
    output.flush();
    return check_limit(difference, options.diff);
}

}  // namespace op
