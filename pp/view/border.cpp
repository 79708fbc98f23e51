#include "pp/view/border.h"

#include "libop/base/text.h"
#include "libop/session/accounts.h"
#include "libop/session/elapsed.h"
#include "libop/session/hosts.h"
#include "pp/output/terminal.h"
#include "pp/text/text_parts.h"

#include <fmt/format.h>

namespace op {
namespace {

std::string target_of(const Session& session) {
    if (session.recordings.empty()) {
        return "";
    }
    if (needs_host_names(session)) {
        return printable(brief_list(hosts_of(session.recordings), 2));
    }
    const Recording& last = session.recordings.back();
    if (last.scope == Scope::machine || last.scope == Scope::command) {
        return printable(last.scope == Scope::machine ? last.host : base_name(last.target));
    }
    return (last.scope == Scope::cgroup ? "cgroup " : "") + printable(last.target);
}

void draw_totals(const Screen& screen, const Scene& scene, const BorderState& state) {
    const Session& session = scene.profile().session;
    const Accounts accounts = accounts_of(session.recordings);
    const std::uint64_t lost = accounts.count(counter_group::lost) + accounts.count(counter_group::missing);
    const std::uint64_t throttled = accounts.count(counter_group::throttled);
    const std::string losses =
        fmt::format(" {} lost{}", lost, throttled != 0 ? fmt::format(", {} throttled", throttled) : "");
    const Elapsed elapsed = elapsed_of(session.recordings);
    const std::string totals =
        fmt::format("  {}  {} samples of {}{}", time_text(elapsed.time), scene.costs.whole.samples,
                    printable(scene.picks.event),
                    elapsed.cpus_busy() ? fmt::format("  {:.1f} CPUs", elapsed.cpus_busy().value_or(0)) : "");
    const std::string mode = state.mode.empty() ? "" : fmt::format("[{}] ", state.mode);
    const std::size_t taken = mode.size() + display_width(totals) + losses.size();
    const std::size_t room = std::max<std::size_t>(Screen::columns() - std::min(Screen::columns(), taken), 8);
    screen.put(0, 0, mode + shorten(target_of(session), room) + totals, Style::selected, Screen::columns());
    screen.put(0, Screen::columns() - std::min(Screen::columns(), losses.size()), losses,
               lost + throttled != 0 ? Style::alarm : Style::selected);
}

void draw_picks(const Screen& screen, const Scene& scene, const Pane& pane, const BorderState& state) {
    std::string text = pane.title();
    text += scene.picks.task ? " | " + scene.picks.task_label : "";
    text += scene.picks.image.empty() ? "" : " | " + brief_label(path_label(scene.picks.image, false));
    text += state.span.empty() ? "" : " | time:" + printable(state.span);
    text += scene.search.empty() ? "" : " | /" + printable(scene.search);
    const std::size_t count = scene.profile().session.warnings.size();
    const std::string warnings =
        count == 0 ? "" : fmt::format(" ! {} warning{}", count, count > 1 ? "s" : "");
    const std::size_t room = Screen::columns() - std::min(Screen::columns(), warnings.size());
    screen.put(1, 0, shorten(text, room), Style::strong);
    screen.put(1, room, warnings, Style::alarm);
}

}  // namespace

Rows draw_border(const Screen& screen, const Scene& scene, const Pane* pane, const BorderState& state) {
    constexpr std::size_t above = 2;
    const std::string_view own_keys = pane != nullptr ? pane->own_keys() : "";
    std::vector<std::string> keys{
        "f functions  c calls  t tree  g flames  w waits  s source  a assembly  ? help",
        fmt::format("{}{}/ search  i image  p span  {}S save  q quit", own_keys, own_keys.empty() ? "" : "  ",
                    state.mode.empty() ? "" : "Space freeze  ")};
    if (keys[0].size() + 2 + keys[1].size() <= Screen::columns()) {
        keys = {join(keys, "  ")};
    } else if (keys[0].size() > Screen::columns()) {
        keys = {"? help  q quit"};
    }
    const std::size_t status = std::max(Screen::rows(), above + 1 + keys.size()) - keys.size() - 1;
    for (std::size_t line = 0; line < keys.size(); ++line) {
        screen.put(status + 1 + line, 0, keys[line], Style::selected, Screen::columns());
    }
    if (pane != nullptr) {
        draw_totals(screen, scene, state);
        draw_picks(screen, scene, *pane, state);
    }
    if (state.message.empty()) {
        screen.put(status, 0, pane != nullptr ? shorten(pane->detail(), Screen::columns()) : "");
        return {above, status - above};
    }
    Page message;
    if (state.is_alarm || display_width(printable(state.message)) > Screen::columns()) {
        message.add_text(state.message);
    } else {
        message.lines = {{printable(state.message)}};
    }
    const std::size_t count = std::min(message.lines.size(), status - above);
    for (std::size_t line = 0; line < count; ++line) {
        screen.put(status + 1 - count + line, 0, message.lines[line].text,
                   state.is_alarm ? Style::alarm : Style::plain);
    }
    return {above, status + 1 - count - above};
}

}  // namespace op
