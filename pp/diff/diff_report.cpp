#include "pp/diff/diff_report.h"

#include "libop/base/text.h"
#include "libop/session/elapsed.h"
#include "libop/session/wall_span.h"
#include "pp/compare/comparability.h"
#include "pp/export/exports.h"
#include "pp/output/json_writer.h"
#include "pp/text/fields.h"
#include "pp/text/screen_header.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace op {
namespace {

std::string_view verdict_name(ChangeVerdict verdict) {
    constexpr std::array<std::string_view, 4> names{"within-noise", "grew", "shrank", "unmeasured"};
    return names.at(static_cast<std::size_t>(verdict));
}

const std::string& application_of(const Profile& profile, const FunctionChange& function) {
    const TextId application = profile.owners[function.owner].application;
    // Stacks have none if programs are merged.
    return application != TextId::none ? profile.texts[application]
                                       : profile.session.images[profile.places[function.place].image].path;
}

std::string how_summed(const Runs& runs) {
    if (runs.scale() != 1) {
        return fmt::format("after scaling by {:.3g}, ", runs.scale());
    }
    return runs.count() > 1 ? fmt::format("as the mean of {} runs, ", runs.count()) : "";
}

void write_heading(const Difference& difference, const DiffOptions& options, Output& output) {
    const auto write_side = [&](std::string_view side, const std::string& name, const Profile& profile,
                                const Cost& cost, const Runs& runs) {
        output.write_prose(
            fmt::format("{}: {}{}, {} of {} {}in {} samples", side, printable(name),
                        output.is_terminal() ? fmt::format(" ({})", target_label(profile.session)) : "",
                        difference.amount_text(cost.amount), printable(sole_event(profile).name),
                        how_summed(runs), cost.samples));
        if (const Elapsed elapsed = elapsed_of(profile.session.recordings); elapsed.time != 0) {
            const std::string advice =
                elapsed.has_waits ? "it mostly waited; add event:wall to compare that too" : elapsed.advice();
            const bool needs_advice = elapsed.mostly_waited() && !sole_event(profile).is_wait;
            output.write_prose(fmt::format("     {}{}", elapsed.text(runs.count() + runs.failed()),
                                           needs_advice ? ": " + advice : ""));
        }
        if (profile.session.span) {
            output.write_prose(fmt::format("{} time span: {}", side, used_span_text(*profile.session.span)));
        }
    };
    write_side("Old", options.old_name, difference.comparison.before, difference.total.before,
               difference.old_runs);
    write_side("New", options.new_name, difference.comparison.after, difference.total.after,
               difference.new_runs);
    output.write_prose("Total: " + difference.describe(difference.total));
    if (difference.total.verdict == ChangeVerdict::unmeasured) {
        output.write_prose("What both sides measured: " + difference.describe(difference.measured_total));
    }
    output.write_prose(difference.sensitivity());
    output.write_prose(difference.summary());
}

/// Has the flagged rows, and those whose change is at least `threshold`. Returns how many it left out.
std::size_t write_changes(const Difference& difference, const std::vector<FunctionChange>& functions,
                          double threshold, const ReportOptions& options, Output& output) {
    const Profile& profile = difference.comparison.after;
    const bool several_programs = std::ranges::any_of(functions, [&](const FunctionChange& function) {
        return profile.owners[function.owner].application !=
               profile.owners[functions.front().owner].application;
    });
    FieldTable table(output, options.long_names);
    const auto add_line = [&](const std::array<std::string, 5>& numbers, std::string_view verdict,
                              const std::string& host, const std::string& image, const std::string& program,
                              const std::string& symbol) {
        table.start_line();
        for (const std::string& number : numbers) {
            table.add(number, 13, FieldKind::number);
        }
        table.add(verdict, 11);
        if (options.query.group_by.host) {
            table.add(host, 17);
        }
        table.add(image, 25, FieldKind::path);
        if (several_programs) {
            table.add(program, 25, FieldKind::path);
        }
        table.add(symbol, 0, FieldKind::symbol);
        table.end_line();
    };
    if (!options.no_header) {
        add_line({"old", "new", "change", "change %", "noise"}, "verdict", "host", "image name", "app name",
                 "symbol name");
    }
    std::size_t hidden = 0;
    for (const FunctionChange& function : functions) {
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
            printable(profile.texts[profile.owners[function.owner].host]),
            path_label(profile.session.images[place.image].path, options.long_names),
            path_label(application_of(profile, function), options.long_names),
            printable(symbol_name(profile, place)));
    }
    table.finish();
    return hidden;
}

void write_change(JsonWriter& json, const Difference& difference, const Gate& gate,
                  const CostChange& change) {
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
    json.member("exceeds_limit", gate.is_exceeded_by(change));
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

}  // namespace

void write_diff_table(const Difference& difference, const DiffOptions& diff, const ReportOptions& options,
                      Output& output) {
    const double threshold = output.is_terminal() ? options.terminal_threshold : options.threshold;
    if (options.no_header) {
        notice(difference.sensitivity());
        write_changes(difference, difference.functions, threshold, options, output);
        return;
    }
    write_heading(difference, diff, output);
    if (const std::size_t hidden =
            write_changes(difference, difference.functions, threshold, options, output);
        hidden > 0) {
        output.write_prose(
            fmt::format("... and {} more within noise, each under {:g}% of the old total; -t 0 shows them",
                        hidden, threshold));
    }
    if (std::ranges::any_of(difference.inclusive, &CostChange::is_significant)) {
        output.write_line("\nInclusive of what they call, these changed:");
        write_changes(difference, difference.inclusive, std::numeric_limits<double>::infinity(), options,
                      output);
    }
}

void write_diff_json(const Difference& difference, const Gate& gate, const DiffOptions& diff,
                     Output& output) {
    const Comparison& comparison = difference.comparison;
    const Profile& profile = comparison.after;
    JsonWriter json(output);
    const auto write_side = [&](std::string_view key, const std::string& name, const Profile& side,
                                const Runs& runs) {
        json.object(key, [&] {
            json.member("name", name);
            json.member("event", sole_event(side).name);
            json.member("runs", runs.count());
            json.member("scale", runs.scale());
            json.member("samples", side.total().samples);
            json.member("weight", side.total().weight);
            json.member("lost", side.session.counted(counter_group::lost));
            write_elapsed(json, elapsed_of(side.session.recordings));
            write_span(json, side.session);
        });
    };
    const auto write_sum = [&](std::string_view key, const CostChange& sum) {
        json.object(key, [&] { write_change(json, difference, gate, sum); });
    };
    const auto write_row = [&](const FunctionChange& function) {
        const Place& place = profile.places[function.place];
        json.member("symbol", own_symbol_name(profile, place));
        json.member("aliases", profile.functions[place.function].aliases);
        json.member("image", profile.session.images[place.image].path);
        json.member("application", application_of(profile, function));
        if (const TextId host = profile.owners[function.owner].host; host != TextId::none) {
            json.member("host", profile.texts[host]);
        }
        write_change(json, difference, gate, function);
    };
    json.object([&] {
        json.member("schema", 1U);
        json.member("unit", difference.unit);
        write_side("old", diff.old_name, comparison.before, difference.old_runs);
        write_side("new", diff.new_name, comparison.after, difference.new_runs);
        json.member("drift_percent", 100 * difference.sources.assumed_drift());
        json.member("machine_ratio", 1.0);
        json.member("noise_measured", difference.sources.has_repeats());
        json.member("smallest_change", difference.smallest_change);
        json.member("smallest_change_percent", difference.percent_of_old_total(difference.smallest_change));
        json.member("fail_above", diff.fail_above);
        json.array("warnings", [&] {
            write_warnings(json, comparison.before.session.warnings, "old");
            write_warnings(json, comparison.after.session.warnings, "new");
            write_warnings(json, comparison.warnings, std::nullopt);
        });
        write_sum("total", difference.total);
        write_sum("measured_total", difference.measured_total);
        write_sum("net", difference.net);
        json.objects("rows", difference.functions, write_row);
        json.objects("inclusive_rows", difference.inclusive, write_row);
    });
    output.write("\n");
}

}  // namespace op
