#include "pp/view/pages.h"

#include "libop/base/text.h"
#include "libop/session/elapsed.h"
#include "pp/output/terminal.h"
#include "pp/text/text_reports.h"
#include "pp/waits/wait_list.h"

#include <fmt/format.h>

namespace op {

void Page::add_text(std::string_view text) {
    constexpr std::size_t width = 78;
    // Unlike wrap_words(), this keeps a long path whole: a page may be wider than that.
    lines.emplace_back();
    for (std::string_view rest = text; !trim(rest).empty();) {
        const std::string word = printable(take_word(rest));
        if (!lines.back().text.empty() && display_width(lines.back().text + word) > width) {
            lines.emplace_back();
        }
        lines.back().text += word + ' ';
    }
}

std::string share_cell(std::uint64_t part, std::uint64_t whole) {
    return part == 0 ? std::string(6, ' ') : fmt::format("{:5.1f}%", percent({0, part}, {0, whole}));
}

Page waits_page(OpenSession& session, Query query, const Picks& picks) {
    constexpr std::size_t max_details = 3;
    query.stacks = StackQuery{.inlined_frames = query.inlines, .causes = true, .detail = {true, true}};
    query.wait_need = WaitNeed::stacks;
    query.count_tasks = true;
    Profile profile = session.query(std::move(query));
    const Choice choice = picks.choice_in(profile);
    std::erase_if(profile.waits.entries, [&](const WaitEntry& entry) {
        const Image& image = profile.session.images[place_of(profile, entry.stack.asker).image];
        return !choice.has(entry.task) || (!choice.image.empty() && image.path != choice.image);
    });

    Page page{.heading = fmt::format("{:>10}  {:<10}  {:<18} function", "time", "reason", "task")};
    bool was_idle = false;
    for (const WaitRow& row : list_waits(profile)) {
        if (row.is_idle && !std::exchange(was_idle, true)) {
            page.add_text("");
            page.add_text("Idle threads, which seem to have been waiting for work:");
        }
        const std::string task = row.threads > 1 ? fmt::format("{} x {}", row.comm, row.threads) : row.comm;
        page.lines.push_back({fmt::format("{:>10}  {:<10}  {:<18} {}", time_text(row.weight),
                                          name_of(row.reason), printable(task), printable(row.symbol)),
                              !row.is_idle, FunctionKey{profile.session.images[row.image].path, row.symbol}});
        const auto add_detail = [&](Nanoseconds weight, const std::string& text) {
            if (!row.is_idle && 50 * weight >= row.weight) {
                page.lines.push_back(
                    {fmt::format("{:12}{} {}", "", share_cell(weight, row.weight), printable(text))});
            }
        };
        for (const CallerShare& caller :
             std::span(row.callers).first(std::min(row.callers.size(), max_details))) {
            add_detail(caller.names.empty() ? 0 : caller.weight, "called from " + join(caller.names, " < "));
        }
        for (const WakerShare& waker :
             std::span(row.wakers).first(std::min(row.wakers.size(), max_details))) {
            add_detail(waker.weight, "woken by " + waker.name.text());
        }
        add_detail(row.not_woken, "not woken before the end");
    }
    if (page.lines.empty()) {
        page.add_text("Nothing that is picked has waited.");
    }
    return page;
}

Page accounts_page(const Session& session) {
    Page page;
    for (const Warning& warning : session.warnings) {
        page.add_text("Warning: " + warning.message);
        page.add_text("");
    }
    for (const std::string& line : stats_lines(session)) {
        page.lines.push_back({line});
    }
    return page;
}

}  // namespace op
