// opreport --waits, in text.
#include "libop/base/text.h"
#include "libop/session/elapsed.h"
#include "libop/session/wait_accounts.h"
#include "pp/output/terminal.h"
#include "pp/profile/family.h"
#include "pp/text/fields.h"
#include "pp/text/screen_header.h"
#include "pp/text/text_parts.h"
#include "pp/text/text_reports.h"
#include "pp/waits/wait_list.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_details = 4;
constexpr double min_detail_percent = 2;

std::string times_text(const TaskTimes& times) {
    return fmt::format("{} running, {} runnable, {} blocked", time_text(times[TaskState::running]),
                       time_text(times[TaskState::runnable]), time_text(times[TaskState::blocked]));
}

class WaitWriter {
public:
    WaitWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          options_(&options),
          output_(&output),
          threshold_(output.is_terminal() ? options.terminal_threshold : options.threshold) {}

    /// Shares are of all these rows.
    void write(std::span<const WaitRow> rows) {
        Nanoseconds whole = 0;
        for (const WaitRow& row : rows) {
            whole += row.weight;
        }
        if (!options_->no_header) {
            write_line("time", "%", "reason", "task", "function");
        }
        for (auto row = rows.begin(); row != rows.end(); ++row) {
            if (percent({0, row->weight}, {0, whole}) < threshold_) {
                output_->write_line(
                    fmt::format("... {} more, each below {:g}%", rows.end() - row, threshold_));
                return;
            }
            const std::string task =
                row->threads > 1 ? fmt::format("{} x {}", row->comm, row->threads) : row->comm;
            write_line(time_text(row->weight), fmt::format("{:.1f}", percent({0, row->weight}, {0, whole})),
                       name_of(row->reason), row->host.empty() ? task : task + " on " + row->host,
                       row->symbol);
            if (!row->is_idle) {
                write_details(*row);
            }
        }
    }

private:
    void write_line(std::string_view time, std::string_view share, std::string_view reason,
                    const std::string& task, const std::string& function) {
        write_fitted(fmt::format("{:>10} {:>6}  {:<10}  {:<20} ", time, share, reason, printable(task)),
                     {function});
    }

    /// On a terminal, each name gets an equal part of the room that is left, and the outermost may be left
    /// out.
    void write_fitted(const std::string& start, std::vector<std::string> names) {
        constexpr std::size_t min_width = 24;
        const std::size_t width = output_->screen_width().value_or(0);
        const std::size_t room =
            (width - std::min(width, display_width(start))) / std::max<std::size_t>(names.size(), 1);
        for (std::string& name : names) {
            name = width == 0 || options_->long_names
                       ? printable(name)
                       : shorten_symbol(printable(name), std::max(room, min_width));
        }
        while (width != 0 && !options_->long_names && names.size() > 1 &&
               display_width(start + join(names, " < ")) > width) {
            names.pop_back();
        }
        output_->write_line(start + join(names, " < "));
    }

    void write_details(const WaitRow& row) {
        const auto write_detail = [&](Nanoseconds weight, std::string_view words,
                                      std::vector<std::string> names) {
            if (const double share = percent({0, weight}, {0, row.weight}); share >= min_detail_percent) {
                write_fitted(fmt::format("{:>23.0f}% {}", share, words), std::move(names));
            }
        };
        for (const CallerShare& caller :
             std::span(row.callers).first(std::min(row.callers.size(), max_details))) {
            write_detail(caller.names.empty() ? 0 : caller.weight, "called from ", caller.names);
        }
        for (const WakerShare& waker :
             std::span(row.wakers).first(std::min(row.wakers.size(), max_details))) {
            if (waker.name.kind == WakerKind::task) {
                write_detail(waker.weight, fmt::format("woken by {} in ", printable(waker.name.comm)),
                             brief_names_from(*profile_, outside_wrappers(*profile_, waker.stack.asker)));
            } else {
                write_detail(waker.weight, "woken by " + printable(waker.name.text()), {});
            }
        }
        write_detail(row.not_woken, "not woken before the end", {});
    }

    const Profile* profile_;
    const ReportOptions* options_;
    Output* output_;
    double threshold_;
};

}  // namespace

void write_wait_list(const Profile& profile, const ReportOptions& options, Output& output) {
    const bool has_stacks = std::ranges::any_of(profile.session.events, &EventInfo::is_wait);
    TaskTimes total = profile.session.fleet
                          ? wait_accounts_of(profile.session.recordings).value_or(WaitAccounts{}).measured
                          : TaskTimes{};
    for (const Task& task : profile.session.tasks) {
        if (const TaskTimes& times = profile.waits.task_times[number_of(task.id)];
            profile.chosen_tasks[number_of(task.id)]) {
            total += times;
            if (!has_stacks) {
                output.write_line(fmt::format("{} ({}): {}", printable(task.last_comm),
                                              tid_label(profile.session, task.id), times_text(times)));
            }
        }
    }
    // A fleet has only its hosts' totals, whatever was selected.
    const bool is_all =
        profile.session.fleet || std::ranges::all_of(profile.session.tasks, [&](const Task& task) {
            return profile.chosen_tasks[number_of(task.id)];
        });
    const std::string totals =
        fmt::format("Over {} tasks: {}", is_all ? "all" : "the selected", times_text(total));
    if (const std::optional<std::size_t> width = output.screen_width(); width && !options.no_header) {
        output.write_line(join(target_lines(profile, *width), "\n"));
        output.write_prose(totals);
    } else if (!options.no_header) {
        output.write_line(fmt::format("{}. {}", elapsed_of(profile.session.recordings).text(), totals));
    }

    const std::vector<WaitRow> rows = list_waits(profile);
    const auto first_idle = std::ranges::find_if(rows, &WaitRow::is_idle);
    WaitWriter writer(profile, options, output);
    if (first_idle != rows.begin()) {
        writer.write({rows.begin(), first_idle});
    }
    if (first_idle != rows.end()) {
        output.write_line("\nIdle threads, which seem to have been waiting for work:");
        writer.write({first_idle, rows.end()});
    }
}

}  // namespace op
