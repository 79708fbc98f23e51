// opreport --critical-path, in text.
#include "libop/base/text.h"
#include "libop/session/elapsed.h"
#include "pp/profile/family.h"
#include "pp/text/fields.h"
#include "pp/text/screen_header.h"
#include "pp/text/text_reports.h"
#include "pp/waits/critical_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace op {
namespace {

/// "running", or "blocked (sleep)".
std::string state_text(const Session& session, const PathStep& step) {
    return step.state == TaskState::blocked
               ? fmt::format("blocked ({})", name_of(session.causes[step.cause].reason))
               : std::string(name_of(step.state));
}

class PathWriter {
public:
    PathWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          options_(&options),
          output_(&output),
          steps_(find_critical_path(profile).steps),
          whole_(steps_.empty() ? 0 : steps_.back().end - steps_.front().start) {}

    void write() {
        if (!options_->no_header) {
            if (const std::optional<std::size_t> width = output_->screen_width()) {
                output_->write_line(join(target_lines(*profile_, *width), "\n"));
            }
            output_->write_prose(
                fmt::format("The critical path takes {}. Its time by task and function:", time_text(whole_)));
        }
        write_sums();
        output_->write_line(options_->no_header ? "" : "\nIn order of time:");
        write_steps();
    }

private:
    [[nodiscard]] bool is_shown(Nanoseconds time) const {
        return percent({0, time}, {0, whole_}) >= options_->terminal_threshold;
    }

    void add_titles(FieldTable& table, std::string_view first) const {
        if (!options_->no_header) {
            add_line(table,
                     {std::string(first), first == "start" ? "time" : "%", "task", "state", "function"});
        }
    }

    static void add_line(FieldTable& table, const std::array<std::string, 5>& cells,
                         std::string_view remark = {}) {
        table.start_line();
        table.add(cells[0], 11, FieldKind::number);
        table.add(cells[1], 11, FieldKind::number);
        table.add(printable(cells[2]), 25);
        table.add(cells[3], 21);
        table.add(printable(cells[4]), 0, FieldKind::symbol);
        table.end_line(remark);
    }

    void write_sums() {
        using Key = std::tuple<std::string, std::string, std::string>;
        std::map<Key, Nanoseconds> sums;
        for (const PathStep& step : steps_) {
            const std::string state = state_text(profile_->session, step);
            for (const FunctionTime& function : step.functions) {
                sums[{step.comm, state, function.symbol}] += function.time;
            }
            sums[{step.comm, state, "[too brief to be sampled]"}] +=
                step.functions.empty() ? step.end - step.start : 0;
        }
        std::vector<std::pair<Key, Nanoseconds>> rows(sums.begin(), sums.end());
        std::ranges::stable_sort(rows, std::greater(), &std::pair<Key, Nanoseconds>::second);

        FieldTable table(*output_, options_->long_names);
        add_titles(table, "time");
        const auto add = [&](Nanoseconds time, const Key& key) {
            const auto& [comm, state, symbol] = key;
            add_line(table, {time_text(time), fmt::format("{:.1f}", percent({0, time}, {0, whole_})), comm,
                             state, symbol});
        };
        Nanoseconds hidden = 0;
        for (const auto& [key, time] : rows) {
            if (time != 0 && is_shown(time)) {
                add(time, key);
            } else {
                hidden += time;
            }
        }
        if (hidden != 0) {
            add(hidden, {"...", "", fmt::format("others, each below {:g}%", options_->terminal_threshold)});
        }
        table.finish();
    }

    void write_steps() {
        FieldTable table(*output_, options_->long_names);
        add_titles(table, "start");
        const auto is_long = [this](const PathStep& step) { return is_shown(step.end - step.start); };
        const auto start_text = [](const PathStep& step) {
            return fmt::format("{:.3f} s", static_cast<double>(step.start) / second);
        };
        for (auto step = steps_.begin(); step != steps_.end();) {
            if (const auto next = std::find_if(step, steps_.end(), is_long); next != step) {
                if (const Nanoseconds time = next[-1].end - step->start; is_shown(time)) {
                    add_line(table, {start_text(*step), time_text(time), "...", "",
                                     fmt::format("{} short steps", next - step)});
                }
                step = next;
                continue;
            }
            const WakerName waker = waker_of(*profile_, step->cause);
            add_line(table,
                     {start_text(*step), time_text(step->end - step->start),
                      fmt::format("{} ({})", step->comm, tid_label(profile_->session, step->task)),
                      state_text(profile_->session, *step),
                      step->functions.empty() ? "" : step->functions.front().symbol},
                     step->state == TaskState::blocked && waker.kind != WakerKind::none
                         ? ", until woken by " + printable(waker.text())
                         : "");
            ++step;
        }
        table.finish();
    }

    const Profile* profile_;
    const ReportOptions* options_;
    Output* output_;
    std::vector<PathStep> steps_;
    Nanoseconds whole_;
};

}  // namespace

void write_path_steps(const Profile& profile, const ReportOptions& options, Output& output) {
    PathWriter(profile, options, output).write();
}

}  // namespace op
